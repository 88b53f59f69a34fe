package io.shardwright.app.report;

import io.shardwright.cluster.rebalance.Forecast;
import io.shardwright.cluster.rebalance.Plan;
import java.time.temporal.ChronoUnit;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A plan in JSON. With nothing to do there is no plan, and so no id. */
public record PlanReport(
        @Nullable Long id,
        String state,
        @Nullable String purpose,
        @Nullable String created,
        boolean automatic,
        @Nullable Long rate,
        @Nullable String note,
        long rowsMoved,
        long rows,
        long bytes,
        long expectedSeconds,
        long longestPauseMillis,
        List<Forecast.GroupChange> groups,
        List<String> notes,
        Forecast.@Nullable Handover handover) {
    public static PlanReport of(Plan plan) {
        Forecast forecast = plan.forecast();
        return new PlanReport(
                plan.id(),
                plan.status(),
                plan.purpose(),
                created(plan),
                plan.automatic(),
                plan.rate() == 0 ? null : plan.rate(),
                plan.note().orElse(null),
                plan.rowsMoved(),
                forecast.rows(),
                forecast.bytes(),
                plan.expectedSeconds(),
                forecast.longestPauseMillis(),
                forecast.groups(),
                forecast.notes(),
                forecast.handover());
    }

    public static PlanReport nothingToDo(Forecast forecast) {
        return new PlanReport(
                null,
                "unneeded",
                null,
                null,
                false,
                null,
                null,
                0,
                0,
                0,
                0,
                0,
                forecast.groups(),
                forecast.notes(),
                null);
    }

    public static String created(Plan plan) {
        return plan.created().truncatedTo(ChronoUnit.SECONDS).toString();
    }
}
