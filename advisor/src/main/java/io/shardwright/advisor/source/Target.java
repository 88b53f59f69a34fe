package io.shardwright.advisor.source;

import io.shardwright.advisor.mongo.MongoHash;
import io.shardwright.advisor.mongo.MongoTargeting;
import io.shardwright.advisor.mongo.MongoValue;
import io.shardwright.core.key.KeyValue;
import io.shardwright.core.key.ShardKey;
import io.shardwright.core.key.Tokenizer;
import io.shardwright.core.prune.KeyCondition;
import io.shardwright.core.prune.Pruner;
import java.util.Set;

/** The database that the advice is for, which sets the hash, the order of values and the routing. */
public enum Target {
    POSTGRES,
    MONGODB;

    public Tokenizer tokenizer(ShardKey key) {
        return this == POSTGRES
                ? Tokenizer.postgres(key.hashedFlags())
                : new Tokenizer(key.hashedFlags(), value -> MongoHash.of(((MongoValue) value).bson()));
    }

    /** The value of a field that is null or absent. It sorts last in PostgreSQL and first in MongoDB. */
    public KeyValue missing() {
        return this == POSTGRES ? KeyValue.NULL : MongoValue.MISSING;
    }

    /**
     * The nodes that an access reaches. For PostgreSQL there are none if no row can match.
     *
     * @param broadcasts whether it is a write of many documents, which mongos sends to one shard or else to all
     */
    public Set<String> nodes(Pruner pruner, KeyCondition condition, boolean broadcasts) {
        if (this == POSTGRES) {
            return pruner.nodes(condition);
        }
        Set<String> nodes = MongoTargeting.nodes(pruner, condition);
        return broadcasts && nodes.size() > 1 ? pruner.map().nodes() : nodes;
    }
}
