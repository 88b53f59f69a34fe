package io.shardwright.advisor.simulation;

/** The whole cost model. The unit is the work of one simple statement on one server. */
final class Costs {
    /** Paid by every node that a statement reaches, whether or not that node has a matching row. */
    static final double STATEMENT = 1;

    /** Added for changing rows, and divided among the nodes that hold them. */
    static final double WRITE = 1;

    /** Added on each node of a commit that spans nodes, for its second phase. */
    static final double PREPARE = 1;

    /** Added for each row that a statement is expected to read, and divided among the nodes that hold them. */
    static final double ROW = 0.001;

    /** Row counts are rough guesses, and one wrong guess must not decide the advice. */
    static final double MOST_ROW_WORK = 10;

    private Costs() {}

    static double ofRows(double rows) {
        return Math.min(MOST_ROW_WORK, rows * ROW);
    }
}
