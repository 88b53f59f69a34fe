package io.shardwright.router.tenant;

import io.shardwright.core.key.KeyValue;
import io.shardwright.core.layout.Group;
import io.shardwright.core.layout.Tenant;
import io.shardwright.core.prune.KeyCondition;
import io.shardwright.core.prune.KeyPoints;
import io.shardwright.router.setting.Settings;
import io.shardwright.router.statement.ClientStatement;
import io.shardwright.router.statement.Route;
import io.shardwright.router.tenant.TenantQueues.Rules;
import io.shardwright.router.tenant.TenantQueues.TenantId;
import io.shardwright.router.transaction.Connections;
import io.shardwright.sql.syntax.TransactionCommand;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * One client's place in the {@link TenantQueues}. A transaction keeps its connections to its end, and so its turn. It
 * takes one turn at most, for the first limited tenant that it uses, so no two can each hold what the other waits for.
 */
public final class TenantTurn {
    private final TenantQueues queues;
    private final String login;
    private final Settings settings;
    private final Connections connections;
    private @Nullable TenantId held;

    public TenantTurn(TenantQueues queues, String login, Settings settings, Connections connections) {
        this.queues = queues;
        this.login = login;
        this.settings = settings;
        this.connections = connections;
    }

    /** Precedes any statement, and waits if the client's role is bound to a tenant. Ending a transaction never waits. */
    public void takeForRole(ClientStatement sql) {
        Rules rules = queues.rules();
        if (rules != null && held == null) {
            TenantId key = rules.roles().get(login);
            key = key != null ? key : rules.roles().get(settings.current().getOrDefault("role", login));
            if (key != null && (sql.beginsAsQuery() || !(sql.statement() instanceof TransactionCommand))) {
                take(key);
            }
        }
    }

    /** Precedes a statement whose keys name one tenant. */
    public void takeFor(Route route) {
        Rules rules = queues.rules();
        if (rules == null || held != null) {
            return;
        }
        for (Map.Entry<Group, KeyCondition> used : route.keys().entrySet()) {
            Set<KeyValue> values = KeyPoints.firstValues(used.getValue()).orElse(Set.of());
            if (values.size() == 1 && !values.contains(KeyValue.NULL)) {
                Tenant tenant = new Tenant(used.getKey(), values.iterator().next());
                TenantId key = new TenantId(tenant.group().name(), tenant.text());
                if (rules.limits(key)) {
                    take(key);
                    return;
                }
            }
        }
    }

    private void take(TenantId key) {
        queues.enter(key, connections.holdsAny(), connections::checkInterruption);
        held = key;
    }

    public void release() {
        if (held != null) {
            queues.leave(held);
            held = null;
        }
    }
}
