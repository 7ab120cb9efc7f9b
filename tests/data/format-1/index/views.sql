-- Snapshot 2 of a dendra index. Read this file again to see a newer one.
CREATE OR REPLACE TEMP VIEW snapshot AS SELECT "repo", "rev", "commit_id", "indexed_at" FROM read_parquet([
  '/example/index/objects/770bc3a650080f920318924cc2f5d9cf.parquet'
], hive_partitioning = false);
CREATE OR REPLACE TEMP VIEW files AS SELECT "repo", "path", "blob", "lines", "package", "module", "is_test", "is_generated", "problem" FROM read_parquet([
  '/example/index/objects/6ee7ab2cd239d346306deea73a6bc3c0.parquet'
], hive_partitioning = false);
CREATE OR REPLACE TEMP VIEW types AS SELECT "repo", "path", "name", "kind", "start_line", "end_line", "supertypes", "doc" FROM read_parquet([
  '/example/index/objects/0254095887a444533a408c209ec61b92.parquet'
], hive_partitioning = false);
CREATE OR REPLACE TEMP VIEW methods AS SELECT "method_id", "repo", "path", "type_name", "name", "signature", "kind", "modifiers", "annotations", "start_line", "end_line", "complexity", "body_hash", "source", "doc", "call_sequence" FROM read_parquet([
  '/example/index/objects/f41e28e2bbf320875e0a2cdffc108196.parquet'
], hive_partitioning = false);
CREATE OR REPLACE TEMP VIEW calls AS SELECT "method_id", "repo", "path", "line", "col", "kind", "callee", "receiver_type", "target_type", "target_parameters", "target_id", "unresolved" FROM read_parquet([
  '/example/index/objects/7f49b21814544b9faeb530a97df7a43b.parquet'
], hive_partitioning = false);
CREATE OR REPLACE TEMP VIEW overrides AS SELECT "method_id", "repo", "path", "name", "target_type", "target_parameters", "target_id" FROM read_parquet([
  '/example/index/objects/063f5164b1f296e6f625ea1dccb51ff1.parquet'
], hive_partitioning = false);
CREATE OR REPLACE TEMP VIEW call_ngrams AS SELECT context, callee, sum(count)::BIGINT AS count FROM read_parquet([
  '/example/index/objects/a69bd60c1b1aa2b1b6c20edcc290a111.parquet'
], hive_partitioning = false) WHERE context <> '' GROUP BY ALL HAVING sum(count) <> 0;
CREATE OR REPLACE TEMP VIEW embeddings AS SELECT "embedding", "method_id", "vector" FROM read_parquet([
  '/example/index/objects/a168174e495a6b3379e9d74dabafc4d9.parquet',
  '/example/index/objects/f2d133bdb0dab9d50ca8e35c39b47d38.parquet',
  '/example/index/objects/8a9eb3fb525d18bdb022ddc08d2864ed.parquet',
  '/example/index/objects/738ef994cb368ebd0f5f771ac4e1229d.parquet'
], hive_partitioning = false);
CREATE OR REPLACE TEMP VIEW activations AS SELECT "network", "method_id", "layer", "neuron", "value" FROM read_parquet([
  '/example/index/objects/3722348608b80e1c77789a53cb18c781.parquet',
  '/example/index/objects/fbfa06d559e88b4d524c6dbcb75944b3.parquet'
], hive_partitioning = false);
CREATE OR REPLACE TEMP VIEW neurons AS SELECT "network", "layer", "neuron", "entropy", "normalised_entropy", "class", "entropy_band", "fire_rate", "name" FROM read_parquet([
  '/example/index/objects/54e6e73485ea2151db06eb2373ce6719.parquet'
], hive_partitioning = false);
CREATE OR REPLACE TEMP VIEW tags AS SELECT "tag", "method_id", "score" FROM read_parquet([
  '/example/index/objects/f7d3bd7aa58c3f69286eab9734fb0534.parquet'
], hive_partitioning = false);
CREATE OR REPLACE TEMP VIEW method_history AS SELECT "method_id", "repo", "commit_id", "committed_at", "author", "subject", "change", "path", "type_name", "signature" FROM read_parquet([
  '/example/index/objects/429f2210c59b48c6d41a4dc5456f1713.parquet'
], hive_partitioning = false);
