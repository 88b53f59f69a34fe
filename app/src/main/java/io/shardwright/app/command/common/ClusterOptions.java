package io.shardwright.app.command.common;

import com.google.common.net.HostAndPort;
import io.shardwright.cluster.catalog.CatalogUrl;
import io.shardwright.cluster.local.LocalFolder;
import io.shardwright.cluster.node.NodeAddress;
import io.shardwright.cluster.node.NodeLogin;
import io.shardwright.cluster.node.NodeSession;
import io.shardwright.cluster.node.Passwords;
import io.shardwright.cluster.owner.AsOwner;
import io.shardwright.cluster.topology.Cluster;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.error.SqlState;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.Spec;

/** The mixin by which a command is told its cluster: {@code --dir} or {@code --catalog}. */
public final class ClusterOptions {
    @Spec(Spec.Target.MIXEE)
    private @Nullable CommandSpec command;

    @Option(names = "--dir", paramLabel = "DIR", description = "The folder of a running local cluster.")
    private @Nullable Path directory;

    @Option(
            names = "--catalog",
            paramLabel = "URL",
            description = "A cluster's catalog, as zk://HOST:2181/PATH or etcd://HOST:2379/PATH.")
    private @Nullable String catalog;

    public boolean isGiven() {
        return directory != null || catalog != null;
    }

    public void requireGiven() {
        if ((directory == null) == (catalog == null)) {
            throw new ParameterException(
                    Objects.requireNonNull(command).commandLine(), "Give either --dir DIR or --catalog URL.");
        }
    }

    /** Present for a local cluster. */
    public Optional<LocalFolder> folder() {
        requireGiven();
        return Optional.ofNullable(directory).map(LocalFolder::new);
    }

    /** A node's URL for a report. It has no password. */
    public String shownUrl(NodeAddress node) {
        return folder().map(local -> local.userUrl(node)).orElse(node.url());
    }

    public Passwords passwords() throws IOException {
        Optional<LocalFolder> folder = folder();
        return folder.isPresent() ? folder.get().running().passwords() : Passwords.fromEnvironment();
    }

    public Cluster open() throws IOException {
        return open(passwords());
    }

    public Cluster open(Passwords passwords) throws IOException {
        return Cluster.open(catalog(), passwords);
    }

    public CatalogUrl catalog() throws IOException {
        Optional<LocalFolder> folder = folder();
        return folder.isPresent()
                ? folder.get().running().catalog()
                : CatalogUrl.parse(Objects.requireNonNull(catalog));
    }

    /**
     * A URL, password included, at which all of the cluster's rows can be read: the home node's while nothing is
     * sharded, and a router's afterwards.
     */
    public String databaseUrl() throws IOException {
        try (Cluster cluster = open()) {
            Optional<LocalFolder> folder = folder();
            if (folder.isEmpty()) {
                requireNoCodeOnReading(cluster);
            }
            NodeLogin home = folder.isPresent()
                    ? folder.get()
                            .running()
                            .roles()
                            .user(cluster.login(cluster.state().home().name())
                                    .address()
                                    .port())
                    : cluster.login(cluster.state().home().name());
            if (cluster.state().groups().isEmpty()) {
                return home.urlWithPassword();
            }
            HostAndPort router = cluster.catalog().routers().stream()
                    .findFirst()
                    .map(HostAndPort::fromString)
                    .orElseThrow(() -> new ShardwrightException(
                            SqlState.CONNECTION_FAILURE,
                            "The rows are spread over several nodes, and no router is running.",
                            "Start one with: shardwright router"));
            NodeAddress address = new NodeAddress(
                    router.getHost(),
                    router.getPort(),
                    home.address().database(),
                    home.address().user());
            return new NodeLogin(address, home.password()).urlWithPassword();
        }
    }

    private static void requireNoCodeOnReading(Cluster cluster) {
        try (NodeSession home = cluster.homeSession()) {
            List<String> tables = AsOwner.neededToRead(home);
            if (!tables.isEmpty()) {
                throw ShardwrightException.refusal(
                        "Reading " + tables.get(0)
                                + " may run its owner's code, which must not get the rights of the router's role.",
                        "Beside --catalog, give a router's URL with a role of your own as SOURCE.");
            }
        }
    }
}
