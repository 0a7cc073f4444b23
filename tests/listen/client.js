// Usage: node client.js SOCKET PASSWORD KEY PROTOCOL. Uses node-redis as its manual does.
const { deepEqual, equal } = require('node:assert');
const { createClient } = require('redis');

async function main(path, password, key, protocol) {
  const options = protocol === 'default' ? {} : { RESP: Number(protocol) };
  const client = await createClient({ socket: { path }, password, ...options }).connect();
  equal(await client.bf.reserve(key, 1e-6, 1000, { EXPANSION: 4 }), 'OK');
  equal(await client.bf.add(key, 'a'), true);
  deepEqual(await client.bf.mAdd(key, ['a', 'b']), [false, true]);
  deepEqual(await client.bf.insert(key, ['c'], { NOCREATE: true }), [true]);
  deepEqual(await Promise.all(['a', 'd'].map((item) => client.bf.exists(key, item))), [true, false]);
  deepEqual(await client.bf.mExists(key, ['c', 'd']), [true, false]);
  equal(await client.bf.card(key), 3);
  equal((await client.bf.info(key)).Capacity, 1000);
  deepEqual(await client.multi().bf.add(key, 'e').expire(key, 900).del(key).exec(), [true, 1, 1]);
  await client.close();
  console.log('done');
}

main(...process.argv.slice(2));
