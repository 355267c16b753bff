FROM python:3.11-slim-bookworm

# g++ compiles native steps, and EGL renders MuJoCo without a display.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends g++ libegl1 libgl1 libgl1-mesa-dri \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --uid 10001 rlyard \
    && install --directory --owner rlyard /home/rlyard/.cache /home/rlyard/rlyard-data

ARG EXTRAS=atari,box2d,games,mujoco,postgres,prover,redis,s3
RUN --mount=type=bind,target=/source \
    pip install --no-cache-dir --constraint /source/constraints.txt "/source[${EXTRAS}]"

USER rlyard
WORKDIR /home/rlyard
EXPOSE 8000
CMD ["rlyard", "up", "--host", "0.0.0.0"]
