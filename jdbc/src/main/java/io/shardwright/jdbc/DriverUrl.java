package io.shardwright.jdbc;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.base.Splitter;
import com.google.common.primitives.Ints;
import io.shardwright.cluster.catalog.CatalogUrl;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.router.Router;
import java.net.URLDecoder;
import java.util.List;
import java.util.Properties;
import org.postgresql.PGProperty;

/**
 * What a URL and the properties beside it ask for. No message repeats the URL, which may hold passwords.
 *
 * @param forPgjdbc the properties that are not the router's
 */
record DriverUrl(EmbeddedRouter.Key router, Properties forPgjdbc) {
    static final String PREFIX = "jdbc:shardwright:";
    static final String ROUTER_PASSWORD = "routerPassword";
    static final String CATALOG_PASSWORD = "catalogPassword";
    static final String NODE_CONNECTIONS = "nodeConnections";
    static final String GATHER_LIMIT = "gatherLimit";

    private static final String FORM = "Write it as " + PREFIX + "zk://HOST:2181/PATH?NAME=VALUE&NAME=VALUE, or with"
            + " etcd:// for etcd, and percent-encode the values.";
    private static final List<String> OPTIONAL_TLS = List.of("disable", "allow", "prefer");

    /** As in pgjdbc, the URL's parameters override the properties. */
    static DriverUrl parse(String url, Properties given) {
        if (!url.startsWith(PREFIX)) {
            throw ShardwrightException.badInput("The URL is not one for Shardwright's driver.", FORM);
        }
        List<String> parts = Splitter.on('?').limit(2).splitToList(url.substring(PREFIX.length()));
        Properties properties = new Properties();
        given.stringPropertyNames().forEach(name -> properties.setProperty(name, given.getProperty(name)));
        if (parts.size() == 2) {
            for (String parameter : Splitter.on('&').omitEmptyStrings().split(parts.get(1))) {
                List<String> sides = Splitter.on('=').limit(2).splitToList(parameter);
                properties.setProperty(sides.get(0), sides.size() == 1 ? "" : decode(sides.get(1)));
            }
        }
        refuseOtherTransports(properties);
        Router.Limits limits = new Router.Limits(
                takeNumber(properties, NODE_CONNECTIONS, Router.Limits.DEFAULT.nodeConnections()),
                takeNumber(properties, GATHER_LIMIT, Router.Limits.DEFAULT.gatherMegabytes()));
        CatalogUrl catalog = CatalogUrl.parse(parts.get(0));
        String catalogPassword = (String) properties.remove(CATALOG_PASSWORD);
        return new DriverUrl(
                new EmbeddedRouter.Key(
                        catalogPassword == null ? catalog : catalog.withPassword(catalogPassword),
                        (String) properties.remove(ROUTER_PASSWORD),
                        limits),
                properties);
    }

    private static String decode(String value) {
        try {
            return URLDecoder.decode(value, UTF_8);
        } catch (IllegalArgumentException e) {
            throw ShardwrightException.badInput("The URL has a malformed % escape.", FORM);
        }
    }

    private static int takeNumber(Properties properties, String name, int usual) {
        String text = (String) properties.remove(name);
        Integer number = text == null ? Integer.valueOf(usual) : Ints.tryParse(text);
        if (number == null || number < 1) {
            throw ShardwrightException.badInput(
                    name + " must be a whole number above 0.", "Leave it out to get " + usual + ".");
        }
        return number;
    }

    private static void refuseOtherTransports(Properties properties) {
        String mode = PGProperty.SSL_MODE.getOrDefault(properties);
        String ssl = PGProperty.SSL.getOrDefault(properties);
        boolean demandsTls = mode == null
                ? ssl != null && (ssl.isEmpty() || Boolean.parseBoolean(ssl))
                : OPTIONAL_TLS.stream().noneMatch(mode::equalsIgnoreCase);
        if (demandsTls) {
            throw ShardwrightException.refusal(
                    "The connection demands TLS, and how a node is reached is the cluster's to say.",
                    "Leave ssl and sslmode out, and put sslmode in the nodes' URLs with: shardwright node url");
        }
        if (PGProperty.SOCKET_FACTORY.isPresent(properties)) {
            throw ShardwrightException.refusal(
                    "The driver opens its own sockets to the nodes.", "Leave socketFactory out.");
        }
    }

    @Override
    public String toString() {
        return PREFIX + router;
    }
}
