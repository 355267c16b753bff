// How pages get their data, and keep it fresh.

import { useEffect, useRef, useState } from "preact/hooks";
import { events, path } from "./api.js";

const POLL_MILLISECONDS = 1500;
const CURVE_POINTS = 1000;

const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
const mayPass = (error) => !error.status || error.status >= 429;

/** A hidden tab asks for nothing. A browser has only six connections to a host, for all its tabs. */
function useIsVisible() {
  const [isVisible, setIsVisible] = useState(!document.hidden);
  useEffect(() => {
    const update = () => setIsVisible(!document.hidden);
    document.addEventListener("visibilitychange", update);
    return () => document.removeEventListener("visibilitychange", update);
  }, []);
  return isVisible;
}

/** Loads when the `inputs` change, and then again and again while `mayChange(data)`. */
export function useLoaded(load, inputs, mayChange = () => false) {
  const [state, setState] = useState({});
  const [reloads, setReloads] = useState(0);
  const isVisible = useIsVisible();
  useEffect(() => {
    let isWanted = isVisible;
    (async () => {
      while (isWanted) {
        const start = performance.now();
        try {
          const data = await load();
          if (isWanted) setState({ data });
          if (!mayChange(data)) return;
        } catch (error) {
          if (isWanted) setState(({ data }) => ({ data: mayPass(error) ? data : undefined, error }));
          if (!mayPass(error)) return;
        }
        await pause(Math.max(POLL_MILLISECONDS, 5 * (performance.now() - start))); // A busy service is asked less.
      }
    })();
    return () => (isWanted = false);
  }, [...inputs, reloads, isVisible]);
  return { ...state, reload: () => setReloads((count) => count + 1) };
}

/** A job and its curve, live. After a dropped connection it goes on from the last event. */
export function useLiveJob(id) {
  const [state, setState] = useState({});
  const [reloads, setReloads] = useState(0);
  const seen = useRef({ points: [] }).current;
  const isVisible = useIsVisible();
  useEffect(() => {
    const leaving = new AbortController();
    const route = `${path`v1/jobs/${id}/events`}?points=${CURVE_POINTS}`;
    (async () => {
      while (isVisible && !leaving.signal.aborted) {
        try {
          for await (const batch of events(route, seen.lastId, leaving.signal)) {
            for (const { id, event, data } of batch) {
              seen.lastId = id;
              if (event === "metric") addPoint(seen.points, data);
              else seen.job = data;
            }
            setState({ data: seen.job && { job: seen.job, points: [...seen.points] } });
            if (batch.at(-1)?.event === "end") return;
          }
        } catch (error) {
          if (!leaving.signal.aborted) setState(({ data }) => ({ data, error }));
          if (!mayPass(error)) return;
        }
        await pause(POLL_MILLISECONDS);
      }
    })();
    return () => leaving.abort();
  }, [id, reloads, isVisible]);
  return { ...state, reload: () => setReloads((count) => count + 1) };
}

/** A job that went back to a checkpoint writes its curve anew from there. */
function addPoint(points, point) {
  while (points.at(-1)?.steps >= point.steps) points.pop();
  points.push(point);
}

/** Something that the user starts. `run` takes its event, and keeps a form from leaving the page. */
export function useAction(act) {
  const [state, setState] = useState({});
  async function run(event) {
    event.preventDefault();
    setState(({ result }) => ({ result, isBusy: true }));
    try {
      setState({ result: await act(event.currentTarget) });
    } catch (error) {
      setState({ error });
    }
  }
  return { ...state, run };
}
