/** MongoDB's own rules: the order of values, the hash, and how mongos chooses shards. */
package io.shardwright.advisor.mongo;
