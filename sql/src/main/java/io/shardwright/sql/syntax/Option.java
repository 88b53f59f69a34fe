package io.shardwright.sql.syntax;

import com.google.common.base.Ascii;
import java.util.List;
import java.util.Set;

/**
 * An option of COPY or EXPLAIN. Those in the old syntax have the names of the new: {@code CSV} is {@code format csv}.
 *
 * @param values none, one, or the columns of a list
 * @param star whether the value is {@code *}
 */
public record Option(Span span, String name, List<String> values, boolean star) implements Node.Leaf {
    /** The option as a Boolean, which is true if it has no value. */
    public boolean isOn() {
        return values.isEmpty() || !Set.of("false", "off", "0").contains(Ascii.toLowerCase(values.get(0)));
    }
}
