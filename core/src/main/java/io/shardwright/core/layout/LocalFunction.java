package io.shardwright.core.layout;

import io.shardwright.core.schema.TableName;
import java.util.List;

/**
 * The user's word that a routine touches only the rows of one key in a group.
 *
 * @param arguments the names of the arguments that hold the key's fields, in the key's order; none for a routine, such
 *     as a trigger's, that keeps to the key of the row it is called for
 */
public record LocalFunction(TableName name, String group, List<String> arguments) {
    public LocalFunction {
        arguments = List.copyOf(arguments);
    }
}
