// The harness of the Node peers. Usage: main.js PEER[:VARIANT] PROGRAM name=value...
// ../trial.py says what each program does. A peer's module exports open(database), which gives
// { put, putMany, work, unfinished }.
import { setTimeout as sleep } from "node:timers/promises";

const PAYLOAD_SIZE = 100;
const BATCH = 5000;

const [peerName, programName, ...rest] = process.argv.slice(2);
const params = Object.fromEntries(rest.map((each) => each.split(/=(.*)/s, 2)));
const count = Number(params.count);

// The same monotonic clock as the other harnesses read.
const now = () => Number(process.hrtime.bigint());
const report = (metric, value) => console.log(`${metric} ${value}`);

function check(holds, expectation) {
    if (!holds) {
        console.error(`check failed: ${expectation}`);
        process.exit(1);
    }
}

let numbers = 0;
const newPayload = () => ({ text: `${numbers++} ${now()} `.padEnd(PAYLOAD_SIZE, "x") });

async function fill(queue) {
    for (let left = count; left > 0; left -= BATCH)
        await queue.putMany(Array.from({ length: Math.min(left, BATCH) }, newPayload));
}

async function put(queue) {
    for (const warmAt = now() + params.warmup_ms * 1e6; now() < warmAt; )
        await queue.put(newPayload());
    const began = now();
    for (let i = 0; i < count; i++) await queue.put(newPayload());
    report("wall_ns", (now() - began) / count);
    check((await queue.unfinished()) === numbers, "every job that was put is stored");
}

async function trickle(queue) {
    for (let i = 0; i < count; i++) {
        await sleep(params.gap_ms * (0.5 + Math.random()));
        await queue.put(newPayload());
    }
    await sleep(Number(params.gap_ms));
}

async function work(queue) {
    const waits = new Float64Array(count);
    const allRan = Promise.withResolvers();
    let ran = 0;
    let firstStart;
    await queue.work((payload) => {
        const start = now();
        const [number, putAt] = payload.text.split(" ", 2);
        check(waits[number] === 0, "no job runs twice");
        waits[number] = start - putAt;
        firstStart ??= start;
        if (++ran === count) allRan.resolve();
    }, Number(params.concurrency));
    console.log("ready");
    await allRan.promise;

    // The last query, which finds no job left, is not counted in the peer's time.
    let ended = now();
    while ((await queue.unfinished()) > 0) {
        await sleep(2);
        ended = now();
    }
    const sorted = waits.slice(Number(params.warmup)).sort();
    report("wall_ns", (ended - firstStart) / count);
    report("median_ns", sorted[sorted.length >> 1]);
}

const [moduleName, variant] = peerName.split(":");
const { open } = await import(`./${moduleName}.js`);
await { fill, put, trickle, work }[programName](await open(params.database, variant));
process.exit(0);
