"""The mongosh script that describes a backup that has just been taken. plan/contents.py reads what it writes."""

from __future__ import annotations

# Only PBM can write to object storage, so the description of a backup there stays in the cluster.
CONTENTS_COLLECTION = "operatorlessContents"

RECORD_CONTENTS = r"""const fs = require('fs'), env = process.env;
const SYSTEM = ['admin', 'config', 'local'], BUCKETS = 'system.buckets.';
// Above this, a count comes from metadata, which a crash can have left a little wrong.
const MOST_COUNTED = 100000;

// mongosh takes a client certificate only in one file with its key.
const PAIR = /tlsCertificateFile=([^&]*)&tlsPrivateKeyFile=([^&]*)/;
const OPTIONS = env.MONGODB_OPTIONS.replace(PAIR, (_, certificate, key) => {
  fs.writeFileSync('/tmp/client.pem', `${fs.readFileSync(key)}\n${fs.readFileSync(certificate)}`, {mode: 0o600});
  return 'tlsCertificateKeyFile=/tmp/client.pem';
});

function connect(hosts, options) {
  const mongo = new Mongo(`mongodb://${hosts}/?${OPTIONS}&${options}`);
  mongo.getDB('admin').auth(env.MONGODB_USER, fs.readFileSync('/etc/operatorless/access/password', 'utf8').trim());
  mongo.setReadPref('primaryPreferred');
  return mongo;
}

function ask(db, command) {
  return db.runCommand(command, {readPreference: 'primaryPreferred'});
}

function countOf(db, name) {
  const estimate = Number(ask(db, {count: name}).n);
  return estimate > MOST_COUNTED ? estimate : Number(ask(db, {count: name, query: {_id: {$exists: true}}}).n);
}

function isOverfull(db, {name, options}) {
  const count = countOf(db, name), size = Number(ask(db, {collStats: name}).size), most = Number(options.max);
  return count > 1 && (size > Number(options.size) || (most > 0 && count > most));
}

function describe(db, info) {
  const found = {db: db.getName(), name: info.name, kind: info.type, validated: 'validator' in info.options};
  if (info.type === 'view') return found;
  const holder = info.type === 'timeseries' ? BUCKETS + info.name : info.name;
  const stats = ask(db, {collStats: holder}), count = countOf(db, holder);
  const indexes = ask(db, {listIndexes: info.name}).cursor.firstBatch;
  return {
    ...found,
    capped: !!info.options.capped,
    // Several looks, since each insert puts a full one above its limit for a moment.
    overfull: !!info.options.capped && [1, 2, 3, 4, 5].every(() => isOverfull(db, info)),
    count,
    slack: count > MOST_COUNTED ? Math.ceil(count / 100) : 0,
    size: Number(stats.size),
    stored: Number(stats.storageSize) - Number(stats.freeStorageSize || 0),
    indexed: Number(stats.totalIndexSize),
    indexes: indexes.map(index => ({name: index.name, fields: Object.keys(index.key), unique: !!index.unique})),
  };
}

// What was written since the backup began, by which the figures may differ from it.
function changes(mongo) {
  const [t, i] = env.CONTENTS_SINCE.split(' ').map(Number), isCommand = {$eq: ['$op', 'c']};
  const command = {$first: {$objectToArray: '$o'}}, view = {$regexMatch: {input: '$ns', regex: '[.]system[.]views$'}};
  return mongo.getDB('local').getCollection('oplog.rs').aggregate([
    {$match: {ts: {$gt: Timestamp({t, i})}, op: {$ne: 'n'}}},
    {$project: {one: {$cond: [{$and: [isCommand, '$o.applyOps']}, '$o.applyOps', ['$$ROOT']]}}},
    {$unwind: '$one'},
    {$replaceWith: '$one'},
    {$group: {
      _id: {ns: '$ns', command: {$cond: [isCommand, command, null]}, to: {$cond: [isCommand, '$o.to', null]},
            view: {$cond: [view, {$ifNull: ['$o._id', '$o2._id']}, null]}},
      writes: {$sum: 1},
    }},
  ]).toArray();
}

function survey(replset, mongo, summary) {
  const collections = new Map(), plain = ns => ns.replace(`.${BUCKETS}`, '.');
  for (const {name} of ask(mongo.getDB('admin'), {listDatabases: 1, nameOnly: true}).databases) {
    for (const info of SYSTEM.includes(name) ? [] : mongo.getDB(name).getCollectionInfos()) {
      if (info.name.startsWith('system.')) continue;
      try {
        collections.set(`${name}.${info.name}`, describe(mongo.getDB(name), info));
      } catch (error) {
        if (error.codeName !== 'NamespaceNotFound') throw error;
      }
    }
  }
  for (const {_id: {ns, command, to, view}, writes} of changes(mongo)) {
    if (command) {
      const named = command.k === 'renameCollection' ? command.v : ns.replace(/[$]cmd$/, () => command.v);
      summary.altered.push(plain(named), ...(to ? [to] : []));
      if (command.k === 'drop' && named !== plain(named)) summary.dropped_timeseries = true;
    } else if (view) {
      summary.altered.push(view);
    } else if (collections.has(plain(ns))) {
      const found = collections.get(plain(ns));
      found.writes = (found.writes || 0) + Number(writes);
    }
  }
  return [...collections.values()].map(found => ({replset, ...found}));
}

const home = env.CONTENTS_MEMBER ? connect(env.CONTENTS_MEMBER, 'directConnection=true')
                                 : connect(env.MONGODB_HOSTS, `replicaSet=${env.MONGODB_REPLSET}`);
const admin = home.getDB('admin'), lines = [];
const summary = {
  version: admin.version(),
  compatibility: admin.getCollection('system.version').findOne({_id: 'featureCompatibilityVersion'}).version,
  users: admin.getCollection('system.users').find({}, {user: 1, db: 1}).toArray().map(one => `${one.user}@${one.db}`),
  altered: [],
};
const shards = home.getDB('config').getCollection('shards').find().toArray().map(shard => shard.host.split('/'));
for (const [replset, hosts] of shards.length ? shards : [[env.MONGODB_REPLSET]]) {
  const mongo = hosts ? connect(hosts, `replicaSet=${replset}`) : home;
  for (const found of survey(replset, mongo, summary)) lines.push(found);
}
const text = [summary, ...lines].map(line => `${JSON.stringify(line)}\n`).join('');

if (env.CONTENTS_FOLDER) {
  fs.writeFileSync(`${env.CONTENTS_FOLDER}/contents.new`, text);
  fs.renameSync(`${env.CONTENTS_FOLDER}/contents.new`, `${env.CONTENTS_FOLDER}/contents.jsonl`);
} else {
  const kept = admin.getCollection('COLLECTION');
  kept.deleteMany({folder: env.BACKUP_PLACE, name: {$nin: admin.getCollection('pbmBackups').distinct('name')}});
  kept.insertOne({folder: env.BACKUP_PLACE, name: env.CONTENTS_OF, text});
}
""".replace("COLLECTION", CONTENTS_COLLECTION)
