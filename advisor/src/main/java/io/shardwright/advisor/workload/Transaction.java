package io.shardwright.advisor.workload;

import java.util.List;
import java.util.Set;

/**
 * The transactions that run the same patterns.
 *
 * @param steps ids of the patterns of one run, in order; other runs may repeat them more or less often
 * @param sameValues sets of two or more fields that are compared for equality with one and the same value: the same
 *     placeholder in a hand-written file, or equal values in at least nine of ten logged runs
 * @param runs a bounded, uniform sample of real runs, each with all its statements; empty if no run had a value
 */
public record Transaction(double weight, List<Integer> steps, List<Set<Use>> sameValues, List<List<Statement>> runs) {
    /** A field of one of a pattern's accesses. */
    public record Use(int pattern, int access, String field) {}

    /** A run of a pattern, with one condition for each of its accesses. */
    public record Statement(int pattern, List<Condition> conditions) {}
}
