package io.shardwright.router.execute;

import com.google.common.base.Ascii;
import io.shardwright.cluster.load.KeyMeter.Use;
import io.shardwright.cluster.load.LoadMeter;
import io.shardwright.cluster.load.Reach;
import io.shardwright.core.layout.Group;
import io.shardwright.core.prune.KeyCondition;
import io.shardwright.core.schema.TableName;
import io.shardwright.router.schema.SchemaView;
import io.shardwright.router.statement.ClientStatement;
import io.shardwright.router.statement.Route;
import io.shardwright.sql.parser.Parser;
import io.shardwright.sql.plan.PlanningContext;
import io.shardwright.sql.route.Effect;
import io.shardwright.sql.route.Scatter;
import io.shardwright.sql.route.TableUse;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Measures clients' statements, so that the cluster learns which shards and keys they use, and how long they take. */
public record Metering(LoadMeter meter, CachedReads reads, Executor executor, SchemaView schema) {
    private static final int LONGEST_SHOWN = 1_000;
    private static final int LONGEST_ANALYZED = 10_000;

    /**
     * What is known as a statement begins.
     *
     * @param statements how many it stands for
     */
    public record Sample(
            int statements, Map<Group, KeyCondition> keys, Use use, PlanningContext context, long hits, long start) {}

    /** Precedes a statement, and gives null if it is not one that is measured. */
    public @Nullable Sample begin(Route route) {
        int statements = meter.sample();
        if (statements == 0) {
            return null;
        }
        Map<Group, KeyCondition> keys = Map.copyOf(route.keys());
        Use use = keys.isEmpty() ? Use.READ : use(route);
        return new Sample(statements, keys, use, schema.context(), reads.hits(), System.nanoTime());
    }

    public void end(Route route, Sample sample, boolean succeeded) {
        long nanos = System.nanoTime() - sample.start;
        boolean cached = reads.hits() > sample.hits;
        if (succeeded) {
            countReach(route, sample.context, cached, nanos, sample.statements);
            meter.traffic().count(route.request().sql().shape(), nanos, sample.statements);
        }
        if (!sample.keys.isEmpty()) {
            String node = route.node();
            if (node != null && !cached) {
                meter.time(node, nanos);
            }
            count(route, sample.keys, cached ? Use.CACHED_READ : sample.use, sample.statements);
        }
    }

    private void countReach(Route route, PlanningContext context, boolean cached, long nanos, int statements) {
        int nodes = executor.lastReach();
        Reach reach = cached ? Reach.CACHE : nodes > 1 ? Reach.SEVERAL_NODES : Reach.ONE_NODE;
        meter.count(reach, nanos, statements);
        if (reach == Reach.SEVERAL_NODES) {
            ClientStatement sql = route.request().sql();
            String shown = Ascii.truncate(sql.shape().withoutValues(), LONGEST_SHOWN, "…");
            meter.scatter().count(shown, nodes, nanos, statements, cause(sql.text(), context));
        }
    }

    private static Supplier<Optional<Scatter>> cause(String text, PlanningContext context) {
        return text.length() > LONGEST_ANALYZED ? Optional::empty : () -> Scatter.of(Parser.parse(text), context);
    }

    private Use use(Route route) {
        if (route.has(Effect.WRITES)) {
            return route.routing().tables().onlyInserts() ? Use.INSERT : Use.OTHER_WRITE;
        }
        return reads.key(route).isPresent() ? Use.CACHEABLE_READ : Use.READ;
    }

    private void count(Route route, Map<Group, KeyCondition> keys, Use use, int statements) {
        TableUse all = route.routing().tables();
        Set<TableName> tables = route.has(Effect.WRITES) ? all.writes() : all.reads();
        for (Map.Entry<Group, KeyCondition> key : keys.entrySet()) {
            meter.keys().count(key.getKey(), key.getValue(), use, tables, statements);
        }
        if (use != Use.CACHED_READ) {
            route.shards().forEach((group, shards) -> meter.count(group, shards, statements));
        }
    }
}
