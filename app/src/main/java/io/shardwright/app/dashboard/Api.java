package io.shardwright.app.dashboard;

import io.javalin.config.RoutesConfig;
import io.javalin.http.Context;
import io.javalin.http.ForbiddenResponse;
import io.javalin.http.HandlerType;
import io.javalin.http.HttpResponseException;
import io.javalin.http.HttpStatus;
import io.javalin.http.NotFoundResponse;
import io.shardwright.app.report.PlanReport;
import io.shardwright.cluster.node.Progress;
import io.shardwright.cluster.rebalance.Plan;
import io.shardwright.cluster.rebalance.Plans;
import io.shardwright.cluster.rebalance.ProposedPlan;
import io.shardwright.cluster.topology.Cluster;
import io.shardwright.core.balance.Goal;
import io.shardwright.core.balance.Rules;
import io.shardwright.core.error.ShardwrightException;
import java.util.Map;
import java.util.Objects;
import java.util.OptionalLong;
import java.util.function.BiFunction;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The routes under {@code /api}, which docs/reference/dashboard.md lists. */
record Api(Cluster cluster, Readings readings, Logins logins) {
    private static final Logger LOG = LoggerFactory.getLogger(Api.class);

    void addTo(RoutesConfig routes) {
        routes.before("/api/*", this::admit);
        routes.post("/api/session", request -> logins.logIn(request.status(HttpStatus.NO_CONTENT)));
        routes.delete("/api/session", request -> logins.logOut(request.status(HttpStatus.NO_CONTENT)));

        routes.get("/api/nodes", request -> request.json(readings.nodes()));
        routes.get("/api/traffic", request -> request.json(readings.traffic()));
        routes.get("/api/shards", request -> request.json(readings.shards()));
        routes.get("/api/heat", request -> request.json(readings.heat()));
        routes.get("/api/hot", request -> request.json(readings.hot.get()));
        routes.get("/api/tenants", request -> request.json(Map.of("tenants", readings.tenants.get())));
        routes.get("/api/indexes", request -> request.json(Map.of("indexes", readings.indexes.get())));
        routes.get("/api/plans", request -> request.json(Map.of("plans", readings.plans())));

        routes.post("/api/plans", this::propose);
        order(routes, "approve", (plans, id) -> plans.approve(id, OptionalLong.empty()));
        order(routes, "pause", (plans, id) -> plans.pause(id, Progress.NONE));
        order(routes, "cancel", (plans, id) -> plans.cancel(id, Progress.NONE));

        routes.exception(
                HttpResponseException.class,
                (refusal, request) -> fail(request, refusal.getStatus(), String.valueOf(refusal.getMessage())));
        routes.exception(
                ShardwrightException.class, (failure, request) -> fail(request, status(failure), failure.withRemedy()));
        routes.exception(Exception.class, (fault, request) -> {
            LOG.error("The dashboard failed to answer {}", request.endpoint().path, fault);
            fail(request, 500, "This is a fault in Shardwright; please report it with the router's log.");
        });
    }

    /** A page of another origin cannot set a header without asking first, and is never told that it may. */
    private void admit(Context request) {
        logins.role(request);
        if (!request.method().equals(HandlerType.GET) && request.header("X-Shardwright") == null) {
            throw new ForbiddenResponse("A request that changes something needs the header \"X-Shardwright: 1\".");
        }
    }

    private void propose(Context request) {
        Goal goal = switch (Objects.requireNonNullElse(request.queryParam("by"), "size")) {
            case "size" -> Goal.SIZE;
            case "load" -> Goal.LOAD;
            default ->
                throw ShardwrightException.badInput("That is nothing to balance by.", "Give by=size or by=load.");
        };
        Rules usual = Rules.DEFAULT;
        try (Plans plans = Plans.open(cluster)) {
            plans.requireIdle();
            ProposedPlan proposed = plans.planner(Progress.NONE)
                    .rebalance(new Rules(goal, usual.tolerance(), usual.mostBytes(), usual.mostLoad()));
            request.json(
                    proposed.isEmpty()
                            ? PlanReport.nothingToDo(proposed.forecast())
                            : PlanReport.of(plans.propose(proposed, 0)));
        }
    }

    private void order(RoutesConfig routes, String verb, BiFunction<Plans, Long, Plan> order) {
        routes.post("/api/plans/{id}/" + verb, request -> {
            String id = request.pathParam("id");
            if (!id.matches("\\d{1,18}")) {
                throw new NotFoundResponse("A plan is named by its number.");
            }
            try (Plans plans = Plans.open(cluster)) {
                request.json(PlanReport.of(order.apply(plans, Long.parseLong(id))));
                LOG.info("Role {} has told the dashboard to {} plan {}", logins.role(request), verb, id);
            }
        });
    }

    private static int status(ShardwrightException failure) {
        return switch (failure.state().code().substring(0, 2)) {
            case "22", "0A" -> 400;
            case "55", "40" -> 409;
            default -> 503;
        };
    }

    private static void fail(Context request, int status, String message) {
        request.status(status).json(Map.of("error", message));
    }
}
