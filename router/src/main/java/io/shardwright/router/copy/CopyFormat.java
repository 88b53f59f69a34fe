package io.shardwright.router.copy;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.base.Ascii;
import com.google.common.primitives.Bytes;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.error.SqlState;
import io.shardwright.sql.syntax.Option;
import io.shardwright.sql.syntax.Statement;
import java.nio.charset.Charset;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The options of a COPY that decide how its rows are written. */
final class CopyFormat {
    static final byte[] BINARY_HEADER = "PGCOPY\n\377\r\n\0\0\0\0\0\0\0\0\0".getBytes(ISO_8859_1);
    private static final byte[] BINARY_TRAILER = {-1, -1};

    private static final Set<String> CSV_ONLY =
            Set.of("quote", "escape", "force_quote", "force_not_null", "force_null");
    private static final Set<String> NOT_BINARY = Set.of("delimiter", "null", "default");
    private static final Set<String> FROM_ONLY =
            Set.of("default", "force_not_null", "force_null", "freeze", "on_error");
    private static final Set<String> ANYWHERE = Set.of("format", "header", "encoding", "log_verbosity");

    final List<String> columns;
    final boolean binary;
    final boolean csv;
    final boolean header;
    final Charset charset;
    final byte delimiter;
    final byte quote;
    final byte escape;
    final byte[] nullMarker;
    final byte @Nullable [] defaultMarker;
    final BitSet forceQuote;
    final BitSet forceNotNull;
    final BitSet forceNull;
    private final Map<String, Option> options = new HashMap<>();

    private CopyFormat(Statement.Copy copy, List<String> columns) {
        this.columns = List.copyOf(columns);
        for (Option option : copy.options().items()) {
            if (options.put(option.name(), option) != null) {
                throw new ShardwrightException(SqlState.SYNTAX_ERROR, "conflicting or redundant options");
            }
        }
        String format = text("format", "text");
        binary = format.equals("binary");
        csv = format.equals("csv");
        if (!binary && !csv && !format.equals("text")) {
            throw invalid("COPY format \"" + format + "\" not recognized");
        }
        options.keySet().forEach(name -> checkApplies(name, copy.from()));
        header = hasHeader(copy.from());
        charset = charset(text("encoding", "UTF8"));
        delimiter = character("delimiter", csv ? "," : "\t");
        quote = character("quote", "\"");
        escape = character("escape", text("quote", "\""));
        nullMarker = text("null", csv ? "" : "\\N").getBytes(charset);
        defaultMarker = options.containsKey("default") ? text("default", "").getBytes(charset) : null;
        forceQuote = columnSet("force_quote");
        forceNotNull = columnSet("force_not_null");
        forceNull = columnSet("force_null");
        checkUnambiguous();
    }

    /**
     * Reads a statement's options. Without ENCODING the data is taken to be UTF-8.
     *
     * @param columns the names of the columns in each row, in order
     * @throws ShardwrightException if the options contradict each other
     */
    static CopyFormat of(Statement.Copy copy, List<String> columns) {
        return new CopyFormat(copy, columns);
    }

    public boolean isBinary() {
        return binary;
    }

    /** What comes after the rows, which may be nothing. */
    byte[] trailer() {
        return binary ? BINARY_TRAILER.clone() : new byte[0];
    }

    /** A value in UTF-8, as the stream encodes it. */
    byte[] encode(byte[] value) {
        if (charset.equals(UTF_8)) {
            return value;
        }
        String text = new String(value, UTF_8);
        if (!charset.newEncoder().canEncode(text)) {
            throw new ShardwrightException(
                    SqlState.CHARACTER_NOT_IN_REPERTOIRE,
                    "A value has a character with no equivalent in " + charset + ".",
                    "Leave out the option ENCODING, to get UTF-8.");
        }
        return text.getBytes(charset);
    }

    /** A value of the stream, in UTF-8. */
    byte[] decode(byte[] value) {
        return charset.equals(UTF_8) ? value : new String(value, charset).getBytes(UTF_8);
    }

    private void checkApplies(String name, boolean from) {
        if (!Stream.of(CSV_ONLY, NOT_BINARY, FROM_ONLY, ANYWHERE).anyMatch(known -> known.contains(name))) {
            throw new ShardwrightException(SqlState.SYNTAX_ERROR, "option \"" + name + "\" not recognized");
        }
        String option = Ascii.toUpperCase(name);
        if (binary && NOT_BINARY.contains(name)) {
            throw new ShardwrightException(SqlState.SYNTAX_ERROR, "cannot specify " + option + " in BINARY mode");
        } else if (!csv && CSV_ONLY.contains(name)) {
            throw new ShardwrightException(SqlState.FEATURE_NOT_SUPPORTED, "COPY " + option + " requires CSV mode");
        } else if (from ? name.equals("force_quote") : FROM_ONLY.contains(name)) {
            throw invalid("COPY " + option + " cannot be used with COPY " + (from ? "FROM" : "TO"));
        }
    }

    /** Whether a row with an invalid value is passed over. */
    boolean skipsInvalidRows() {
        return !text("on_error", "stop").equalsIgnoreCase("stop");
    }

    private boolean hasHeader(boolean from) {
        Option option = options.get("header");
        if (option == null) {
            return false;
        }
        String value = option.values().isEmpty()
                ? "on"
                : Ascii.toLowerCase(option.values().get(0));
        if (!value.matches("true|false|on|off|0|1") && !(from && value.equals("match"))) {
            throw new ShardwrightException(
                    SqlState.SYNTAX_ERROR, "header requires a Boolean value, or in COPY FROM \"match\"");
        } else if (binary && option.isOn()) {
            throw new ShardwrightException(SqlState.FEATURE_NOT_SUPPORTED, "cannot specify HEADER in BINARY mode");
        }
        return option.isOn();
    }

    private void checkUnambiguous() {
        String marker = text("null", "");
        if (delimiter == '\n' || delimiter == '\r' || marker.contains("\n") || marker.contains("\r")) {
            throw invalid("COPY delimiter and null representation cannot use newline or carriage return");
        } else if (!csv && Character.toString(delimiter).matches("[\\\\.a-z0-9]")) {
            throw invalid("COPY delimiter cannot be \"" + Character.toString(delimiter) + '"');
        } else if (csv && delimiter == quote) {
            throw invalid("COPY delimiter and quote must be different");
        } else if (Bytes.contains(nullMarker, delimiter) || (csv && Bytes.contains(nullMarker, quote))) {
            throw invalid("COPY delimiter and quote must not appear in the NULL specification");
        }
    }

    private String text(String name, String absent) {
        Option option = options.get(name);
        if (option != null && option.values().size() != 1) {
            throw new ShardwrightException(SqlState.SYNTAX_ERROR, name + " requires a parameter");
        }
        return option == null ? absent : option.values().get(0);
    }

    private byte character(String name, String absent) {
        byte[] bytes = text(name, absent).getBytes(UTF_8);
        if (bytes.length != 1) {
            throw new ShardwrightException(
                    SqlState.FEATURE_NOT_SUPPORTED, "COPY " + name + " must be a single one-byte character");
        }
        return bytes[0];
    }

    private BitSet columnSet(String name) {
        BitSet set = new BitSet();
        Option option = options.get(name);
        if (option != null && option.star()) {
            set.set(0, columns.size());
        }
        for (String column : option == null ? List.<String>of() : option.values()) {
            if (!columns.contains(column)) {
                throw invalid(Ascii.toUpperCase(name) + " column \"" + column + "\" not referenced by COPY");
            }
            set.set(columns.indexOf(column));
        }
        return set;
    }

    // Only encodings in which no character holds an ASCII byte can be split without being decoded.
    private static Charset charset(String encoding) {
        String name = Ascii.toLowerCase(encoding).replaceAll("[^a-z0-9]", "");
        if (name.matches("utf8|unicode")) {
            return UTF_8;
        } else if (name.matches("latin[1-59]")) {
            return Charset.forName(name);
        } else if (name.matches("iso8859([1-9]|15)")) {
            return Charset.forName("ISO-8859-" + name.substring("iso8859".length()));
        } else if (name.matches("win(dows)?125[0-47]")) {
            return Charset.forName("windows-" + name.substring(name.length() - 4));
        }
        throw ShardwrightException.refusal(
                "COPY across nodes does not support the encoding " + encoding + ".", "Convert the data to UTF-8.");
    }

    private static ShardwrightException invalid(String message) {
        return new ShardwrightException(SqlState.INVALID_PARAMETER_VALUE, message);
    }
}
