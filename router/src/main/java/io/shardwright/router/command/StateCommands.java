package io.shardwright.router.command;

import io.shardwright.router.backend.NodeConnection;
import io.shardwright.router.effects.SettingEffects;
import io.shardwright.router.execute.Executor;
import io.shardwright.router.schema.SchemaView;
import io.shardwright.router.setting.Settings;
import io.shardwright.router.statement.Answer;
import io.shardwright.router.statement.Outcome;
import io.shardwright.router.statement.Request;
import io.shardwright.router.transaction.Connections;
import io.shardwright.router.transaction.Transaction;
import io.shardwright.sql.syntax.SessionCommand;
import io.shardwright.sql.syntax.TransactionCommand.Modes;
import java.util.List;

/** SET, SHOW, LISTEN, NOTIFY and DISCARD, which run on the home node. */
public record StateCommands(
        Transaction transaction,
        Connections connections,
        Settings settings,
        SchemaView schema,
        SettingEffects effects,
        Executor executor,
        PreparedStatements prepared) {
    Outcome run(Request request, SessionCommand command, Answer answer) {
        if (command instanceof SessionCommand.Discard discard && discard.target() == SessionCommand.Discarded.ALL) {
            return discardAll(request);
        }
        if (command instanceof SessionCommand.SetSetting set) {
            settings.sync().aboutToDefine(set.names());
        }
        NodeConnection home = command instanceof SessionCommand.SetSetting || command instanceof SessionCommand.Show
                ? transaction.joinForSettings()
                : transaction.joinHome();
        if (command instanceof SessionCommand.Listen) {
            connections.listen();
        }
        Outcome outcome = executor.forward(request, home, answer);
        if (command instanceof SessionCommand.SetSetting set) {
            changed(set, home);
        } else if (command instanceof SessionCommand.Discard discard
                && discard.target() == SessionCommand.Discarded.TEMPORARY) {
            schema.changedTemporary();
        }
        return outcome;
    }

    private void changed(SessionCommand.SetSetting set, NodeConnection home) {
        if (set.isResetAll()) {
            settings.changed(home, List.copyOf(settings.current().keySet()));
            effects.resetSources();
        } else if (Settings.TRANSACTION_MODES.contains(set.names().get(0))) {
            home.query("SHOW " + String.join("; SHOW ", Settings.TRANSACTION_MODES));
            List<String> values = home.rows().stream().map(row -> row.string(0)).toList();
            transaction.setModes(new Modes(
                    Settings.isolation(values.get(0)),
                    values.get(1).equals("on"),
                    values.get(2).equals("on") ? true : null));
        } else if (set.names().contains("seed")) {
            settings.sync().reserve(home);
        } else {
            settings.changed(home, set.names());
        }
    }

    private Outcome discardAll(Request request) {
        TransactionCommands.requireNoBlock(transaction, request, "DISCARD ALL");
        prepared.deallocate(null);
        connections.reset();
        schema.discarded();
        effects.discarded();
        return new Outcome.Done("DISCARD ALL");
    }
}
