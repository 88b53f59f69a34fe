package io.shardwright.router.wire;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.base.Splitter;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.error.SqlState;
import java.util.LinkedHashMap;
import java.util.Map;

/** An error or a notice with all the fields that the protocol carries, from a node or on its way to a client. */
public final class SqlError extends RuntimeException {
    public static final char HINT = 'H';
    public static final char MESSAGE = 'M';
    public static final char DETAIL = 'D';
    public static final char SCHEMA = 's';
    public static final char TABLE = 't';
    static final char POSITION = 'P';
    public static final char ROUTINE = 'R';
    private static final char WHERE = 'W';
    private static final char CONSTRAINT = 'n';
    private static final char SEVERITY = 'S';
    private static final char UNTRANSLATED_SEVERITY = 'V';
    private static final char STATE = 'C';

    private final Map<Character, String> fields;

    private SqlError(Map<Character, String> fields) {
        super(fields.get(MESSAGE), null, false, false);
        this.fields = fields;
    }

    /** The reader's current message, which is an error or a notice. */
    public static SqlError read(MessageReader reader) {
        Map<Character, String> fields = new LinkedHashMap<>();
        for (String field : Splitter.on('\0').omitEmptyStrings().split(new String(reader.rest(), UTF_8))) {
            fields.put(field.charAt(0), field.substring(1));
        }
        return new SqlError(fields);
    }

    public static SqlError of(SqlState state, String message) {
        return new SqlError(new LinkedHashMap<>(Map.of(STATE, state.code(), MESSAGE, message))).severity("ERROR");
    }

    public static SqlError of(ShardwrightException failure) {
        SqlError error = of(failure.state(), failure.getMessage());
        return failure.remedy().map(remedy -> error.with(HINT, remedy)).orElse(error);
    }

    public SqlError severity(String severity) {
        return with(SEVERITY, severity).with(UNTRANSLATED_SEVERITY, severity);
    }

    public SqlError with(char field, String value) {
        Map<Character, String> changed = new LinkedHashMap<>(fields);
        changed.put(field, value);
        return new SqlError(changed);
    }

    /** For an error in text that the client did not send as such, where a position would point at the wrong place. */
    public SqlError withoutPosition() {
        Map<Character, String> changed = new LinkedHashMap<>(fields);
        changed.remove(POSITION);
        return new SqlError(changed);
    }

    /** For an error in a statement that began after this many characters of the client's text. */
    public SqlError shifted(int characters) {
        String position = fields.get(POSITION);
        return position == null ? this : with(POSITION, String.valueOf(Integer.parseInt(position) + characters));
    }

    /** Empty if it is absent. */
    public String field(char field) {
        return fields.getOrDefault(field, "");
    }

    /** The functions that were running; empty if there were none. */
    public String where() {
        return field(WHERE);
    }

    public String constraint() {
        return field(CONSTRAINT);
    }

    public boolean violatesConstraint() {
        return state().startsWith("23");
    }

    public String state() {
        return fields.getOrDefault(STATE, "");
    }

    public boolean is(SqlState state) {
        return state.code().equals(state());
    }

    /** Whether the server ends the connection after this. */
    public boolean isFatal() {
        String severity = fields.get(UNTRANSLATED_SEVERITY);
        return "FATAL".equals(severity) || "PANIC".equals(severity);
    }

    /** @param type {@link Backend#ERROR} or {@link Backend#NOTICE} */
    public void write(MessageWriter writer, char type) {
        writer.begin(type);
        fields.forEach((field, value) -> writer.int8(field).string(value.replace('\0', ' ')));
        writer.int8(0).end();
    }
}
