package io.shardwright.router.interleavings;

import io.shardwright.cluster.testing.Dice;
import java.util.List;

/** Some clients take a role and a shop in ways that a router can and cannot read, and the others never do. */
final class Sessions extends Race {
    Sessions(Run run) {
        super(run);
    }

    @Override
    public String setUp() {
        return Topic.SESSIONS.setUp();
    }

    @Override
    void work(Client client) {
        if (client.number() % 2 == 1) {
            besideTheFirst(() -> requireUntouched(client));
            return;
        }
        Dice own = client.dice();
        // A cluster may refuse dynamic SQL in a session that has set something by a computed name.
        List<String> unreadable = own.chance(70)
                ? List.of("SELECT become(%d, 'clerk')", "SELECT enter(%d)")
                : List.of(
                        "SELECT set_config(n, v, false) FROM (VALUES ('role', 'clerk'), ('app.shop', '%d')) s (n, v)");
        for (int round = 0; round < 3; round++) {
            String change = own.chance(60) ? own.pick(unreadable) : own.pick("SET ROLE clerk", "SET app.shop = %d");
            anyhow(client, () -> {
                client.run(change.formatted(own.pick(Testbed.SHOPS)));
                client.run("SELECT FROM secrets WHERE shop = ?", own.pick(Testbed.SHOPS));
            });
        }
        client.send(own.chance(20) ? Client.RECONNECT : Sql.of("DISCARD ALL"));
        requireUntouched(client);
    }

    private void requireUntouched(Client client) {
        attempt(
                client,
                () -> Invariant.OWN_SESSION.requireEqual(
                        List.of("postgres||6"),
                        client.run(
                                        "SELECT who, shop, count(*) FROM (SELECT current_user, coalesce(current_setting('app.shop', true), '') FROM secrets) s (who, shop) GROUP BY 1, 2")
                                .rows(),
                        "a plain client's role, shop and count of secrets"));
    }

    @Override
    public void audit(Client auditor) {
        requireUntouched(auditor);
    }
}
