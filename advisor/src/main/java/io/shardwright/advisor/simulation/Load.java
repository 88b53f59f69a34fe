package io.shardwright.advisor.simulation;

import java.util.Arrays;

/** The work of each node, beside what the same statements cost one server. Loads add up, so a part can be swapped. */
public final class Load {
    final double[] reads;
    final double[] writes;
    private final double[] wandering;
    private double alone;
    private double variance;
    private double noise;

    Load(int nodes) {
        this.reads = new double[nodes];
        this.writes = new double[nodes];
        this.wandering = new double[nodes];
    }

    void addAlone(double work) {
        alone += work;
    }

    /** Work that each node reached must do in full. */
    void addOnEach(Spread spread, double work, boolean write) {
        add(spread, spread.visits(), work, write);
    }

    /** Work that the nodes reached share. */
    void addDivided(Spread spread, double work, boolean write) {
        add(spread, spread.parts(), work, write);
    }

    private void add(Spread spread, double[] shares, double work, boolean write) {
        double[] target = write ? writes : reads;
        for (int node = 0; node < shares.length; node++) {
            target[node] += work * shares[node];
            wandering[node] += spread.wanders() ? work * shares[node] : 0;
        }
        noise += work * spread.noise();
    }

    /** Ends a statement's charges. Their errors add up, while those of different statements are taken as independent. */
    void endStatement() {
        variance += noise * noise;
        noise = 0;
    }

    /** This load with one of its parts exchanged for another. */
    public Load replace(Load part, Load replacement) {
        Load sum = new Load(reads.length);
        for (int node = 0; node < reads.length; node++) {
            sum.reads[node] = reads[node] - part.reads[node] + replacement.reads[node];
            sum.writes[node] = writes[node] - part.writes[node] + replacement.writes[node];
            sum.wandering[node] = wandering[node] - part.wandering[node] + replacement.wandering[node];
        }
        sum.alone = alone - part.alone + replacement.alone;
        sum.variance = Math.max(0, variance - part.variance + replacement.variance);
        return sum;
    }

    /**
     * The work of one server divided by that of the busiest node. A hot spot that wanders meets that node sooner or
     * later, so it is added there. Where the busiest is ahead of the mean by no more than sampling explains, the nodes are
     * taken to be even.
     */
    public double speedup() {
        double[] work = totals();
        double mean = Arrays.stream(work).average().orElseThrow();
        Arrays.setAll(work, node -> work[node] - wandering[node]);
        double busiest = Arrays.stream(work).max().orElseThrow()
                + Arrays.stream(wandering).max().orElseThrow();
        return busiest <= 0 ? 1 : alone / (busiest - mean > Math.sqrt(variance) ? busiest : mean);
    }

    double[] totals() {
        double[] work = new double[reads.length];
        Arrays.setAll(work, node -> reads[node] + writes[node]);
        return work;
    }
}
