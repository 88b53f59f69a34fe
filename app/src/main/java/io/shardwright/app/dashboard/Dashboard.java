package io.shardwright.app.dashboard;

import com.google.common.base.Throwables;
import io.javalin.Javalin;
import io.javalin.http.Context;
import io.javalin.http.HttpStatus;
import io.javalin.json.JavalinJackson;
import io.javalin.util.JavalinException;
import io.shardwright.cluster.topology.Cluster;
import io.shardwright.core.concurrent.Threads;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.error.SqlState;
import io.shardwright.core.text.Json;
import io.shardwright.router.Router;
import java.util.Optional;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import javax.net.ssl.SSLContext;
import org.eclipse.jetty.server.HttpConfiguration;
import org.eclipse.jetty.server.HttpConnectionFactory;
import org.eclipse.jetty.server.SecureRequestCustomizer;
import org.eclipse.jetty.server.Server;
import org.eclipse.jetty.server.ServerConnector;
import org.eclipse.jetty.util.ssl.SslContextFactory;
import org.eclipse.jetty.util.thread.QueuedThreadPool;

/** A router's web server: the page, its {@link Api}, {@link Metrics}, and the routes for health checks. */
public final class Dashboard implements AutoCloseable {
    private static final int MOST_THREADS = 64;

    private final Javalin server;
    private final ScheduledExecutorService recorder = Threads.scheduler("heat map");

    public Dashboard(Cluster cluster, Router router, String host, int port, Optional<SSLContext> tls) {
        Health health = new Health(cluster);
        Readings readings = new Readings(cluster, health);
        server = Javalin.create(config -> {
            config.startup.showJavalinBanner = false;
            config.startup.showOldJavalinVersionWarning = false;
            config.startup.startupWatcherEnabled = false;
            config.jetty.threadPool = new QueuedThreadPool(MOST_THREADS, 2);
            tls.ifPresent(
                    context -> config.jetty.addConnector((jetty, http) -> encrypted(jetty, http, context, host, port)));
            config.jsonMapper(new JavalinJackson(Json.MAPPER, false));
            config.staticFiles.add("/io/shardwright/app/dashboard/page");
            config.routes.before(Dashboard::confine);
            config.routes.get("/healthz", request -> request.result("ok\n"));
            config.routes.get("/readyz", request -> sayWhetherReady(router, health, request));
            config.routes.get("/metrics", new Metrics(cluster, router, readings, health)::write);
            new Api(cluster, readings, new Logins(cluster)).addTo(config.routes);
        });
        try {
            server.start(host, port);
        } catch (JavalinException e) {
            throw new ShardwrightException(
                    SqlState.OBJECT_IN_USE,
                    "The dashboard cannot listen on %s:%d: %s".formatted(host, port, Throwables.getRootCause(e)),
                    "Choose another --dashboard-host or --dashboard-port, or give --no-dashboard.",
                    e);
        }
        long step = HeatMap.STEP.toMillis();
        Future<?> unused = recorder.scheduleAtFixedRate(readings::recordHeat, step, step, TimeUnit.MILLISECONDS);
    }

    private static void confine(Context request) {
        request.header("Content-Security-Policy", "default-src 'self'; frame-ancestors 'none'; form-action 'none'")
                .header("X-Content-Type-Options", "nosniff")
                .header("Cache-Control", "no-store");
    }

    private static ServerConnector encrypted(
            Server jetty, HttpConfiguration http, SSLContext context, String host, int port) {
        SslContextFactory.Server factory = new SslContextFactory.Server();
        factory.setSslContext(context);
        // Health checks ask by an address that the certificate does not name.
        http.addCustomizer(new SecureRequestCustomizer(false));
        ServerConnector connector = new ServerConnector(jetty, factory, new HttpConnectionFactory(http));
        connector.setHost(host);
        connector.setPort(port);
        return connector;
    }

    private static void sayWhetherReady(Router router, Health health, Context request) {
        if (router.isDraining()) {
            request.status(HttpStatus.SERVICE_UNAVAILABLE).result("shutting down\n");
        } else if (health.isReady()) {
            request.result("ok\n");
        } else {
            request.status(HttpStatus.SERVICE_UNAVAILABLE).result("no node answers\n");
        }
    }

    public int port() {
        return server.port();
    }

    @Override
    public void close() {
        recorder.shutdownNow();
        server.stop();
    }
}
