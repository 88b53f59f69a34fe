package io.shardwright.advisor.advice;

import io.shardwright.advisor.workload.Workload;
import io.shardwright.core.design.Design;

/**
 * How the design that a cluster runs does under the workload that the advice rests on.
 *
 * @param surpassed whether the design that {@code --out} writes is enough faster to be worth moving rows for
 */
public record CurrentDesign(Design design, Forecast forecast, boolean surpassed) {
    private static final double WORTH_MOVING = 1.2;

    /** What it means for the user, in a few sentences. */
    public String verdict(Advice advice) {
        String figures = "The design in use has a speed-up of %s on %d nodes, and %s of the statements reach one node."
                .formatted(
                        Words.times(forecast.speedup()),
                        advice.nodes(),
                        Words.percent(forecast.reach().single()));
        if (advice.workload().patterns().isEmpty()) {
            return "The routers have seen too little traffic to judge the design in use by, so this advice rests on assumed statements.";
        }
        return surpassed
                ? "A better design has appeared. " + figures
                        + " To change to the one below, write it with --out, rehearse it, and apply it with --rekey."
                : "Keep the design in use: nothing that can be applied is enough faster to be worth moving rows. "
                        + figures;
    }

    public static CurrentDesign beside(Proposal applicable, Workload workload, Design design, Forecast forecast) {
        return new CurrentDesign(
                design,
                forecast,
                !workload.patterns().isEmpty()
                        && applicable.isReady()
                        && applicable.forecast().speedup() >= WORTH_MOVING * forecast.speedup());
    }
}
