package io.shardwright.router.session;

import io.shardwright.core.error.SqlState;
import io.shardwright.router.execute.Answer;
import io.shardwright.router.wire.Backend;
import io.shardwright.router.wire.Field;
import io.shardwright.router.wire.MessageReader;
import io.shardwright.router.wire.MessageWriter;
import io.shardwright.router.wire.Row;
import io.shardwright.router.wire.SqlError;
import java.util.List;
import java.util.Map;

/** The client's end of a session: its messages, and what is said to it. */
final class Client {
    final MessageReader in;
    final MessageWriter out;
    final StatementBudget.Account memory;

    /** Sends rows after their description. */
    final Answer described = new Rows(true);

    /** Sends rows alone. */
    final Answer undescribed = new Rows(false);

    private Map<String, String> reported = Map.of();
    private long answered;

    Client(MessageReader in, MessageWriter out, StatementBudget.Account memory) {
        this.memory = memory;
        this.in = in;
        this.out = out;
    }

    /** How many descriptions and rows the client has been sent. */
    long answered() {
        return answered;
    }

    void complete(String tag) {
        out.begin(Backend.COMMAND_COMPLETE).string(tag).end();
    }

    /** @param type {@link Backend#COPY_IN} or {@link Backend#COPY_OUT} */
    void startCopy(char type, boolean binary, int columns) {
        int format = binary ? 1 : 0;
        out.begin(type).int8(format).int16(columns);
        for (int i = 0; i < columns; i++) {
            out.int16(format);
        }
        out.end();
    }

    void warn(SqlState state, String message) {
        SqlError.of(state, message).severity("WARNING").write(out, Backend.NOTICE);
    }

    /** Passes on a node's notice or notification at once. */
    void tell(MessageReader message) {
        out.relay(message);
        out.flush();
    }

    /** Reports the settings that differ from those last reported. */
    void report(Map<String, String> settings) {
        if (settings != reported) {
            settings.forEach((name, value) -> {
                if (!value.equals(reported.get(name))) {
                    out.begin(Backend.PARAMETER_STATUS)
                            .string(name)
                            .string(value)
                            .end();
                }
            });
            reported = settings;
        }
    }

    private final class Rows implements Answer {
        private final boolean describe;

        Rows(boolean describe) {
            this.describe = describe;
        }

        @Override
        public boolean wantsColumns() {
            return describe;
        }

        @Override
        public void columns(List<Field> columns) {
            if (describe) {
                answered++;
                Field.write(columns, out);
            }
        }

        @Override
        public void row(Row row) {
            answered++;
            out.message(Backend.DATA_ROW, row.array(), row.offset(), row.length());
        }

        @Override
        public void copyOut(MessageReader message) {
            out.relay(message);
        }
    }
}
