package io.shardwright.router.execute;

import com.google.common.cache.CacheBuilder;
import com.google.common.cache.CacheLoader;
import com.google.common.cache.LoadingCache;
import io.shardwright.core.schema.Schema;
import io.shardwright.core.schema.TableName;
import io.shardwright.router.schema.SchemaView;
import io.shardwright.router.setting.Settings;
import io.shardwright.router.transaction.Transaction;
import io.shardwright.router.wire.Value;
import io.shardwright.sql.plan.PlanningContext;
import io.shardwright.sql.plan.SessionValues;
import io.shardwright.sql.route.Effect;
import io.shardwright.sql.route.Routing;
import io.shardwright.sql.syntax.Expression;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Collectors;

/** Finds the {@link SessionValues} that can narrow a statement to some nodes. */
record SessionReader(Transaction transaction, Settings settings, SchemaView schema) {
    private static final String SECURED = "SELECT pg_catalog.row_security_active($1::pg_catalog.text)";

    /** A change of a role or an owner comes with a new schema. */
    private static final LoadingCache<Schema, Facts> FACTS = CacheBuilder.newBuilder()
            .weakKeys()
            .build(CacheLoader.from(schema -> new Facts(SessionValues.gettersOf(schema), new ConcurrentHashMap<>())));

    /** @param secured by role and table */
    private record Facts(Map<TableName, Expression> getters, Map<List<Object>, Boolean> secured) {}

    SessionValues read(Routing routing) {
        if (!routing.readsSettingsByName()
                || routing.has(Effect.CHANGES_SETTINGS)
                || settings.current().keySet().stream().noneMatch(Settings::isCustom)) {
            return SessionValues.UNKNOWN;
        }
        PlanningContext context = schema.context();
        Facts facts = FACTS.getUnchecked(context.schema());
        Set<TableName> secured = routing.tables().reads().stream()
                .filter(name -> context.layout().shardedTables().containsKey(name)
                        && context.schema()
                                .table(name)
                                .filter(table -> table.rowSecurity().enabled())
                                .isPresent()
                        && isSecured(name, facts))
                .collect(Collectors.toSet());
        return new SessionValues(settings.current(), facts.getters, secured);
    }

    private boolean isSecured(TableName table, Facts facts) {
        List<Object> question = List.of(settings.role(), table);
        Boolean known = facts.secured.get(question);
        if (known == null) {
            known = transaction.askHome(home -> home.test(SECURED, Value.text(table.sql())));
            facts.secured.put(question, known);
        }
        return known;
    }
}
