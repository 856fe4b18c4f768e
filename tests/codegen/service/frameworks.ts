// Hands a contract to Hono and to tRPC as it is, and prints their answers to each argument.
import { sValidator } from "@hono/standard-validator";
import { Deploy } from "@shop/contracts";
import type { StandardSchemaV1 } from "@standard-schema/spec";
import { initTRPC, type TRPCError } from "@trpc/server";
import { Hono } from "hono";

Deploy satisfies StandardSchemaV1<Deploy, Deploy>;

const app = new Hono().post("/", sValidator("json", Deploy), (context) => {
  const deploy = context.req.valid("json");
  // @ts-expect-error
  deploy.servise;
  return context.json(deploy.service.toUpperCase());
});

const trpc = initTRPC.create();
const caller = trpc
  .router({ deploy: trpc.procedure.input(Deploy).mutation(({ input }) => input.service.length) })
  .createCaller({});
// @ts-expect-error
() => caller.deploy({ service: "cart", outcome: "lost" });

for (const body of process.argv.slice(2)) {
  const headers = { "content-type": "application/json" };
  const response = await app.request("/", { method: "POST", headers, body });
  const answer: any = await response.json();
  const result = await caller
    .deploy(JSON.parse(body))
    .catch((error: TRPCError) => [error.code, Object(error.cause).issues]);
  console.log(JSON.stringify({ hono: [response.status, answer.error ?? answer], trpc: result }));
}
