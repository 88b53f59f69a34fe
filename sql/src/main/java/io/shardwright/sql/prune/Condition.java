package io.shardwright.sql.prune;

import io.shardwright.core.layout.Distribution;
import java.util.ArrayList;
import java.util.List;

/**
 * What a statement says of some columns of a table, before its values are read. Rows that fail it cannot change the
 * result. A field is an index among the columns that were asked about.
 */
@SuppressWarnings("ClassInitializationDeadlock") // the records have no static state
public sealed interface Condition {
    /** True of every row. */
    Condition ANY = new And(List.of());

    /** All of the terms hold. */
    record And(List<Condition> terms) implements Condition {}

    /** At least one of the terms holds. */
    record Or(List<Condition> terms) implements Condition {}

    /** The field compares so with the operand. A range on text is given only where the text sorts by its bytes. */
    record Test(int field, Comparison comparison, Operand operand) implements Condition {}

    /** The field is NULL. */
    record IsNull(int field) implements Condition {}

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

    static Condition and(List<Condition> terms) {
        List<Condition> telling = terms.stream().filter(term -> !term.isAny()).toList();
        return telling.size() == 1 ? telling.get(0) : new And(telling);
    }

    /** This condition on a table's placing columns, with what follows if the table lacks its group's salt. */
    default Condition placing(Distribution.Sharded table) {
        List<Condition> terms = new ArrayList<>(List.of(this));
        for (int field = 0; field < table.absentSalt().size(); field++) {
            terms.add(new IsNull(table.keyColumns().size() + field));
        }
        return terms.size() == 1 ? this : and(terms);
    }

    static Condition or(List<Condition> terms) {
        return terms.stream().anyMatch(Condition::isAny) ? ANY : terms.size() == 1 ? terms.get(0) : new Or(terms);
    }
}
