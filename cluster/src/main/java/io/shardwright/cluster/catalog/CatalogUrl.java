package io.shardwright.cluster.catalog;

import static java.util.stream.Collectors.joining;

import com.google.common.base.Splitter;
import com.google.common.net.HostAndPort;
import io.shardwright.cluster.tls.Credentials;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.error.SqlState;
import java.net.URL;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.zookeeper.common.PathUtils;

/**
 * Where a cluster's catalog is, and how to get in: {@code zk[+tls]://[USER@]HOST[:PORT][,HOST[:PORT]...][/PATH]}, or the same
 * with {@code etcd}. Its text leaves the credentials out.
 */
public record CatalogUrl(
        Kind kind, boolean tls, Optional<String> user, String servers, String path, Credentials credentials) {
    static final String VARIABLES = "SHARDWRIGHT_CATALOG";

    private static final Pattern URL = Pattern.compile("(?<kind>(?i:zk|zookeeper|etcd))(?<tls>(?i:\\+tls))?://"
            + "(?:(?<user>[\\w.-]+)(?::(?<password>[^/@]*))?@)?(?<servers>[\\w.,:\\[\\]-]+)(?<path>/[^@]*?)?/*");
    private static final String FORM = "Write it as zk://HOST:2181/PATH or etcd://HOST:2379/PATH, with commas between"
            + " several servers. For TLS and a login, write zk+tls://USER@HOST and set " + VARIABLES + "_PASSWORD.";
    private static final String DEFAULT_PATH = "/shardwright";

    /** The servers that can hold a catalog. */
    public enum Kind {
        ZOOKEEPER("zk", "ZooKeeper", 2181),
        ETCD("etcd", "etcd", 2379);

        private final String scheme;
        private final String product;
        private final int usualPort;

        Kind(String scheme, String product, int usualPort) {
            this.scheme = scheme;
            this.product = product;
            this.usualPort = usualPort;
        }

        String product() {
            return product;
        }
    }

    public static CatalogUrl parse(String text) {
        Matcher url = URL.matcher(text.strip());
        if (!url.matches()) {
            throw ShardwrightException.badInput("The catalog URL is not a ZooKeeper URL or an etcd URL.", FORM);
        }
        Kind kind = url.group("kind").equalsIgnoreCase(Kind.ETCD.scheme) ? Kind.ETCD : Kind.ZOOKEEPER;
        String path = url.group("path") == null || url.group("path").equals("/") ? DEFAULT_PATH : url.group("path");
        try {
            PathUtils.validatePath(path);
            String servers = Splitter.on(',')
                    .omitEmptyStrings()
                    .splitToStream(url.group("servers"))
                    .map(server -> HostAndPort.fromString(server)
                            .withDefaultPort(kind.usualPort)
                            .toString())
                    .collect(joining(","));
            if (servers.isEmpty()) {
                throw new IllegalArgumentException("it names no server");
            }
            CatalogUrl parsed = new CatalogUrl(
                    kind,
                    url.group("tls") != null,
                    Optional.ofNullable(url.group("user")),
                    servers,
                    path,
                    Credentials.fromEnvironment(VARIABLES));
            return url.group("password") == null ? parsed : parsed.withPassword(url.group("password"));
        } catch (IllegalArgumentException e) {
            throw ShardwrightException.badInput("The catalog URL cannot be used: " + e.getMessage(), FORM);
        }
    }

    public CatalogUrl withPassword(String password) {
        return with(credentials.withPassword(password));
    }

    public CatalogUrl with(Credentials other) {
        return new CatalogUrl(kind, tls, user, servers, path, other);
    }

    /** The password of the URL's user. */
    String password() {
        return credentials
                .password()
                .orElseThrow(() -> new ShardwrightException(
                        SqlState.INVALID_PASSWORD,
                        "No password is known for the catalog at " + this + ".",
                        "Set " + VARIABLES + "_PASSWORD."));
    }

    @Override
    public String toString() {
        return kind.scheme
                + (tls ? "+tls://" : "://")
                + user.map(name -> name + "@").orElse("")
                + servers
                + path;
    }
}
