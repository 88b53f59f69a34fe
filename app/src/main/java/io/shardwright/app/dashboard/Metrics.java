package io.shardwright.app.dashboard;

import io.javalin.http.Context;
import io.prometheus.metrics.core.metrics.CounterWithCallback;
import io.prometheus.metrics.core.metrics.GaugeWithCallback;
import io.prometheus.metrics.expositionformats.PrometheusTextFormatWriter;
import io.prometheus.metrics.instrumentation.jvm.JvmMetrics;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import io.shardwright.cluster.index.IndexStatus;
import io.shardwright.cluster.topology.Cluster;
import io.shardwright.router.Router;
import java.io.IOException;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Supplier;

/** Prometheus metrics. They need no login, and so name nodes and indexes, but no key, tenant or statement. */
final class Metrics {
    private final PrometheusRegistry registry = new PrometheusRegistry();

    Metrics(Cluster cluster, Router router, Readings readings, Health health) {
        JvmMetrics.builder().register(registry);
        addRouter(router);
        gauge(
                "node_up",
                "Whether the node answers",
                sample -> health.nodes().forEach(node -> sample.call(node.up() ? 1 : 0, node.name())),
                "node");
        gauge(
                "catalog_up",
                "Whether the catalog answers",
                sample -> sample.call(cluster.catalog().isConnected() ? 1 : 0));

        Supplier<List<IndexStatus>> indexes =
                () -> Readings.attempt(readings.indexes).orElse(List.of());
        gauge(
                "index_lag_seconds",
                "The age of the oldest change that a global index has yet to get",
                sample -> indexes.get().forEach(index -> sample.call(index.lagSeconds(), index.name())),
                "index");

        gauge(
                "plan_rows_left",
                "About how many rows the unfinished plan has yet to move",
                sample -> Readings.attempt(readings.unfinishedPlan)
                        .orElse(Optional.empty())
                        .ifPresent(plan -> sample.call(
                                (double) Math.max(0, plan.forecast().rows() - plan.rowsMoved()), plan.status())),
                "state");
    }

    private void addRouter(Router router) {
        gauge(
                "clients",
                "Connected clients",
                sample -> sample.call(router.figures().clients()));
        gauge(
                "node_connections_lent",
                "Connections to a node that clients hold",
                sample -> router.figures().connections().forEach((node, count) -> sample.call(count, node)),
                "node");
        counter(
                "statements_total",
                "Queries and writes that succeeded",
                sample -> router.figures()
                        .statements()
                        .forEach((reach, total) -> sample.call((double) total.statements(), reach.label())),
                "reach");
        counter(
                "statement_seconds_total",
                "The time that those took",
                sample -> router.figures()
                        .statements()
                        .forEach((reach, total) -> sample.call(total.seconds(), reach.label())),
                "reach");
        counter(
                "errors_total",
                "Errors sent to clients, by the class of their SQLSTATE",
                sample -> router.figures().errors().forEach((state, count) -> sample.call((double) count, state)),
                "class");
    }

    private void gauge(String name, String help, Consumer<GaugeWithCallback.Callback> samples, String... labels) {
        GaugeWithCallback.builder()
                .name("shardwright_" + name)
                .help(help)
                .labelNames(labels)
                .callback(samples)
                .register(registry);
    }

    private void counter(String name, String help, Consumer<CounterWithCallback.Callback> samples, String... labels) {
        CounterWithCallback.builder()
                .name("shardwright_" + name)
                .help(help)
                .labelNames(labels)
                .callback(samples)
                .register(registry);
    }

    void write(Context request) throws IOException {
        request.contentType(PrometheusTextFormatWriter.CONTENT_TYPE);
        PrometheusTextFormatWriter.create().write(request.outputStream(), registry.scrape());
    }
}
