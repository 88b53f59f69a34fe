package io.shardwright.sql.prune;

import io.shardwright.core.layout.Distribution;
import java.util.ArrayList;
import java.util.List;

/**
 * What a statement says of some columns of a table, before its values are read. Rows that fail it cannot change the
 * result. A field is an index among the columns that were asked about.
 */
@SuppressWarnings("ClassInitializationDeadlock") // the records have no static state
public sealed interface ColumnCondition {
    /** True of every row. */
    ColumnCondition ANY = new And(List.of());

    /** All of the terms hold. */
    record And(List<ColumnCondition> terms) implements ColumnCondition {}

    /** At least one of the terms holds. */
    record Or(List<ColumnCondition> terms) implements ColumnCondition {}

    /** The field compares so with the operand. A range on text is given only where the text sorts by its bytes. */
    record Test(int field, Comparison comparison, Operand operand) implements ColumnCondition {}

    /** The field is NULL. */
    record IsNull(int field) implements ColumnCondition {}

    /** How a field compares with an operand. */
    enum Comparison {
        EQUAL,
        IN_ARRAY,
        LESS,
        AT_MOST,
        GREATER,
        AT_LEAST
    }

    default boolean isAny() {
        return this instanceof And and && and.terms().isEmpty();
    }

    static ColumnCondition and(List<ColumnCondition> terms) {
        List<ColumnCondition> telling =
                terms.stream().filter(term -> !term.isAny()).toList();
        return telling.size() == 1 ? telling.get(0) : new And(telling);
    }

    /** This condition on a table's placing columns, with what follows if the table lacks its group's salt. */
    default ColumnCondition placing(Distribution.Sharded table) {
        List<ColumnCondition> terms = new ArrayList<>(List.of(this));
        for (int field = 0; field < table.absentSalt().size(); field++) {
            terms.add(new IsNull(table.keyColumns().size() + field));
        }
        return terms.size() == 1 ? this : and(terms);
    }

    static ColumnCondition or(List<ColumnCondition> terms) {
        return terms.stream().anyMatch(ColumnCondition::isAny) ? ANY : terms.size() == 1 ? terms.get(0) : new Or(terms);
    }
}
