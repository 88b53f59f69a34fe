package io.shardwright.advisor.workload;

import io.shardwright.core.key.KeyValue;

/** What a field is compared with. */
public sealed interface Operand {
    /** A value in the form that {@code Field.read} gives for the field's own rows. Equality with null means IS NULL. */
    record Value(KeyValue value) implements Operand {}

    /** A value that the input does not show. Within a pattern, unknowns with equal slots are the same value. */
    record Unknown(int slot) implements Operand {}
}
