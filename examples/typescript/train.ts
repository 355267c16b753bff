// Trains a policy and asks it for an action, with types generated from the service's own /openapi.json:
//
//     npm install && npm run generate && npm start

import createClient from "openapi-fetch";
import type { paths } from "./rlyard.js";

const { RLYARD_URL = "http://localhost:8000", RLYARD_KEY } = process.env;
const headers = RLYARD_KEY ? { Authorization: `Bearer ${RLYARD_KEY}` } : {};
const rlyard = createClient<paths>({ baseUrl: RLYARD_URL, headers });

const { data: job, error: refusal } = await rlyard.POST("/v1/jobs", {
  params: { query: { wait: 240 } },
  body: { env: "CartPole-v1", params: { gamma: 0.99 }, target_return: 475, deploy: "cartpole-ts" },
});
if (!job) throw new Error(JSON.stringify(refusal));
if (!job.reached_target) throw new Error(job.error ?? `The job is ${job.status}, and has not reached its target.`);

const { data: answer, error } = await rlyard.POST("/v1/deployments/{name}/act", {
  params: { path: { name: "cartpole-ts" } },
  body: { observation: [0.01, 0.2, -0.03, 0.1] },
});
if (!answer) throw new Error(JSON.stringify(error));
console.log(JSON.stringify({ job_id: job.id, ...answer }));
