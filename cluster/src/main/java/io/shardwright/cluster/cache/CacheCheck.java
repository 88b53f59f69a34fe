package io.shardwright.cluster.cache;

import io.shardwright.core.design.CacheDesign;
import io.shardwright.core.schema.Schema;
import io.shardwright.core.schema.TableName;
import io.shardwright.sql.design.Obstacle;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;

/** Says why tables cannot be cached. */
public final class CacheCheck {
    private CacheCheck() {}

    /** @param placed the sharded and reference tables */
    public static List<Obstacle> obstacles(List<CacheDesign> designs, Schema schema, Collection<TableName> placed) {
        List<Obstacle> obstacles = new ArrayList<>();
        for (CacheDesign design : designs) {
            TableName table = design.table();
            if (schema.table(table).isEmpty()) {
                obstacles.add(new Obstacle(
                        "There is no table " + table + ".",
                        "Check its spelling, and its schema if that is not public."));
            } else if (!placed.contains(table)) {
                obstacles.add(new Obstacle(
                        table + " is neither a sharded nor a reference table, so it cannot be cached.",
                        "Place it with a design first. For a view or a partition, cache the tables behind it."));
            }
        }
        return obstacles;
    }
}
