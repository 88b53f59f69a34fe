package io.shardwright.cluster.catalog;

import static java.util.stream.Collectors.joining;

import com.google.common.base.Splitter;
import com.google.common.net.HostAndPort;
import io.shardwright.core.error.ShardwrightException;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.zookeeper.common.PathUtils;

/** Where a cluster's catalog is: {@code zk://HOST[:PORT][,HOST[:PORT]...][/PATH]}, or the same with {@code etcd}. */
public record CatalogUrl(Kind kind, String servers, String path) {
    private static final Pattern URL = Pattern.compile("((?i:zk|zookeeper|etcd))://([\\w.,:\\[\\]-]+)(/.*?)?/*");
    private static final String FORM =
            "Write it as zk://HOST:2181/PATH or etcd://HOST:2379/PATH, with commas between several servers.";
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
        Kind kind = url.group(1).equalsIgnoreCase(Kind.ETCD.scheme) ? Kind.ETCD : Kind.ZOOKEEPER;
        String path = url.group(3) == null || url.group(3).equals("/") ? DEFAULT_PATH : url.group(3);
        try {
            PathUtils.validatePath(path);
            String servers = Splitter.on(',')
                    .omitEmptyStrings()
                    .splitToStream(url.group(2))
                    .map(server -> HostAndPort.fromString(server)
                            .withDefaultPort(kind.usualPort)
                            .toString())
                    .collect(joining(","));
            if (servers.isEmpty()) {
                throw new IllegalArgumentException("it names no server");
            }
            return new CatalogUrl(kind, servers, path);
        } catch (IllegalArgumentException e) {
            throw ShardwrightException.badInput("The catalog URL cannot be used: " + e.getMessage(), FORM);
        }
    }

    @Override
    public String toString() {
        return kind.scheme + "://" + servers + path;
    }
}
