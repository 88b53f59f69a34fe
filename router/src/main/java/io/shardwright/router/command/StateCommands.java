package io.shardwright.router.command;

import io.shardwright.router.backend.NodeConnection;
import io.shardwright.router.execute.SessionParts;
import io.shardwright.router.setting.Settings;
import io.shardwright.router.statement.Answer;
import io.shardwright.router.statement.Outcome;
import io.shardwright.router.statement.Request;
import io.shardwright.sql.syntax.SessionCommand;
import io.shardwright.sql.syntax.TransactionCommand.Modes;
import java.util.List;

/** SET, SHOW, LISTEN, NOTIFY and DISCARD, which run on the home node. */
public final class StateCommands {
    private final SessionParts parts;
    private final PreparedStatements prepared;
    private boolean listening;

    public StateCommands(SessionParts parts, PreparedStatements prepared) {
        this.parts = parts;
        this.prepared = prepared;
    }

    public boolean isListening() {
        return listening;
    }

    public Outcome run(Request request, SessionCommand command, Answer answer) {
        if (command instanceof SessionCommand.Discard discard && discard.target() == SessionCommand.Discarded.ALL) {
            return discardAll(request);
        }
        if (command instanceof SessionCommand.SetSetting set) {
            parts.settings().aboutToDefine(set.names());
        }
        NodeConnection home = command instanceof SessionCommand.SetSetting || command instanceof SessionCommand.Show
                ? parts.transaction().joinForSettings()
                : parts.joinHome();
        if (command instanceof SessionCommand.Listen) {
            parts.connections().keepHome();
            listening = true;
        }
        Outcome outcome = parts.executor().forward(request, home, answer);
        if (command instanceof SessionCommand.SetSetting set) {
            changed(set, home);
        } else if (command instanceof SessionCommand.Discard discard
                && discard.target() == SessionCommand.Discarded.TEMPORARY) {
            parts.schema().changedTemporary();
        }
        return outcome;
    }

    private void changed(SessionCommand.SetSetting set, NodeConnection home) {
        Settings settings = parts.settings();
        if (set.isResetAll()) {
            settings.changed(home, List.copyOf(settings.current().keySet()));
            parts.sideEffects().settings().resetSources();
        } else if (Settings.TRANSACTION_MODES.contains(set.names().get(0))) {
            home.query("SHOW " + String.join("; SHOW ", Settings.TRANSACTION_MODES));
            List<String> values = home.rows().stream().map(row -> row.string(0)).toList();
            parts.transaction()
                    .setModes(new Modes(
                            Settings.isolation(values.get(0)),
                            values.get(1).equals("on"),
                            values.get(2).equals("on") ? true : null));
        } else if (set.names().contains("seed")) {
            settings.reserve(home);
        } else {
            settings.changed(home, set.names());
        }
    }

    private Outcome discardAll(Request request) {
        if (!parts.transaction().isAbsent() || (!request.last() && request.binding() == null)) {
            throw TransactionCommands.insideBlock("DISCARD ALL");
        }
        prepared.deallocate(null);
        parts.connections().reset();
        parts.schema().discarded();
        parts.sideEffects().settings().discarded();
        listening = false;
        return new Outcome.Done("DISCARD ALL");
    }
}
