package io.shardwright.router.execute;

import io.shardwright.core.error.SqlState;
import io.shardwright.router.statement.Answer;
import io.shardwright.router.statement.StatementBudget;
import io.shardwright.router.wire.Backend;
import io.shardwright.router.wire.Field;
import io.shardwright.router.wire.MessageReader;
import io.shardwright.router.wire.MessageWriter;
import io.shardwright.router.wire.Row;
import io.shardwright.router.wire.SqlError;
import java.util.List;
import java.util.Map;

/** The client's end of a session: its messages, and what is said to it. */
public final class Client {
    public final MessageReader in;
    public final MessageWriter out;
    public final StatementBudget.Account memory;

    /** Sends rows after their description. */
    public final Answer described = new Rows(true);

    /** Sends rows alone. */
    public final Answer undescribed = new Rows(false);

    private Map<String, String> reported = Map.of();
    private long answered;

    public Client(MessageReader in, MessageWriter out, StatementBudget.Account memory) {
        this.memory = memory;
        this.in = in;
        this.out = out;
    }

    /** How many descriptions and rows the client has been sent. */
    public long answered() {
        return answered;
    }

    public void complete(String tag) {
        out.begin(Backend.COMMAND_COMPLETE).string(tag).end();
    }

    /** @param type {@link Backend#COPY_IN} or {@link Backend#COPY_OUT} */
    public void startCopy(char type, boolean binary, int columns) {
        int format = binary ? 1 : 0;
        out.begin(type).int8(format).int16(columns);
        for (int i = 0; i < columns; i++) {
            out.int16(format);
        }
        out.end();
    }

    public void warn(SqlState state, String message) {
        SqlError.of(state, message).severity("WARNING").write(out, Backend.NOTICE);
    }

    /** Passes on a node's notice or notification at once. */
    public void tell(MessageReader message) {
        out.relay(message);
        out.flush();
    }

    /** Reports the settings that differ from those last reported. */
    public void report(Map<String, String> settings) {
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
