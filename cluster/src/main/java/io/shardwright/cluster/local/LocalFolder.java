package io.shardwright.cluster.local;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.SYNC;
import static java.nio.file.StandardOpenOption.WRITE;

import com.fasterxml.jackson.core.JacksonException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.google.common.io.MoreFiles;
import com.google.common.net.PercentEscaper;
import io.shardwright.cluster.catalog.CatalogUrl;
import io.shardwright.cluster.node.FormatVersions;
import io.shardwright.cluster.node.Node;
import io.shardwright.cluster.node.NodeAddress;
import io.shardwright.cluster.node.Passwords;
import io.shardwright.cluster.tls.Credentials;
import io.shardwright.cluster.topology.Cluster;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.error.SqlState;
import io.shardwright.core.text.Json;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;

/**
 * The folder of a local cluster.
 *
 * <pre>
 * cluster.json   the format version, the passwords and the last ports; only its owner may read it
 * pgpass         the users' password, for psql; likewise
 * up.lock        locked by the running "up"
 * catalog/       ZooKeeper's data
 * node1/ ...     PostgreSQL's data directories, with node1.log ... beside them
 * node1-1/ ...   those of further servers of a node, of which any may have become its primary
 * </pre>
 */
public record LocalFolder(Path root) {
    private static final int FORMAT = 1;
    private static final String DESCRIPTION = "cluster.json";
    private static final String LOCK = "up.lock";
    private static final String DRAFT = "draft";
    private static final Set<String> NOT_THE_USERS = Set.of(LOCK, DRAFT, "lost+found", ".DS_Store");

    /** Closing any channel on a file drops all of a process's locks on it, so no second one may be opened. */
    private static final Set<Path> LOCKED_HERE = ConcurrentHashMap.newKeySet();

    /**
     * The content of cluster.json.
     *
     * @param id names the cluster's path in ZooKeeper, so that a stranger on an old port is not taken for it
     * @param firstNodes how many nodes the first "up" was asked for
     * @param replicas how many standbys each node has
     * @param catalogPort 0 before the first start, as is {@code routerPort}
     */
    public record Description(
            String id,
            int firstNodes,
            int replicas,
            LocalRoles roles,
            String catalogPassword,
            int catalogPort,
            int routerPort) {
        static Description fresh(int nodes) {
            return new Description(
                    UUID.randomUUID().toString(), nodes, 0, LocalRoles.random(), LocalRoles.randomPassword(), 0, 0);
        }

        Description withPorts(int catalog, int router) {
            return new Description(id, firstNodes, replicas, roles, catalogPassword, catalog, router);
        }

        Description withReplicas(int others) {
            return new Description(id, firstNodes, others, roles, catalogPassword, catalogPort, routerPort);
        }

        public CatalogUrl catalog() {
            return new CatalogUrl(
                    CatalogUrl.Kind.ZOOKEEPER,
                    false,
                    Optional.of("shardwright"),
                    Loopback.HOST + ":" + catalogPort,
                    "/shardwright/" + id,
                    Credentials.NONE.withPassword(catalogPassword));
        }

        @Override
        public String toString() {
            return id;
        }

        public Passwords passwords() {
            return Passwords.always(roles.routerPassword());
        }
    }

    public LocalFolder {
        root = root.toAbsolutePath().normalize();
    }

    public Path catalog() {
        return root.resolve("catalog");
    }

    public Path data(int nodeNumber) {
        return root.resolve(Node.nameOf(nodeNumber));
    }

    /** Its presence asks the running "up" to start the data directory of the next node. */
    Path startRequest() {
        return root.resolve("start-next-node");
    }

    public Path log(int nodeNumber) {
        return root.resolve(Node.nameOf(nodeNumber) + ".log");
    }

    public PostgresBinaries binaries() throws IOException {
        return PostgresBinaries.bundled(root.resolve("programs"));
    }

    /** Takes the folder for an "up", and makes it if need be. The system releases the lock if the process dies. */
    public AutoCloseable lock() throws IOException {
        if (Files.exists(root) && !Files.exists(root.resolve(DESCRIPTION)) && !isEmpty()) {
            throw ShardwrightException.badInput(
                    root + " is neither an empty folder nor a cluster's.", "Give --dir a new or empty folder.");
        }
        Files.createDirectories(root);
        if (Files.getOwner(root).getName().equals(System.getProperty("user.name"))) {
            // The servers' logs may quote rows.
            Files.setPosixFilePermissions(root, PosixFilePermissions.fromString("rwx------"));
        }
        Path file = root.toRealPath().resolve(LOCK);
        if (LOCKED_HERE.add(file)) {
            FileChannel channel = FileChannel.open(file, CREATE, WRITE);
            if (channel.tryLock() != null) {
                return () -> {
                    channel.close();
                    LOCKED_HERE.remove(file);
                };
            }
            channel.close();
            LOCKED_HERE.remove(file);
        }
        throw new ShardwrightException(
                SqlState.OBJECT_IN_USE,
                "The cluster in " + root + " is already running.",
                "Use it as it is, or stop that \"shardwright up\" first.");
    }

    private boolean isEmpty() throws IOException {
        return Files.isDirectory(root)
                && MoreFiles.listFiles(root).stream()
                        .allMatch(file ->
                                NOT_THE_USERS.contains(file.getFileName().toString()));
    }

    private boolean isRunning() throws IOException {
        Path file = root.toRealPath().resolve(LOCK);
        if (LOCKED_HERE.contains(file)) {
            return true;
        }
        try (FileChannel channel = FileChannel.open(file, CREATE, WRITE)) {
            return channel.tryLock() == null;
        }
    }

    /** The description of a cluster that an "up" is serving now. */
    public Description running() throws IOException {
        Description description = read().orElseThrow(() -> ShardwrightException.badInput(
                "There is no cluster in " + root + ".", "Make one with: shardwright up --nodes 3 --dir " + root));
        if (!isRunning() || description.catalogPort() == 0) {
            throw new ShardwrightException(
                    SqlState.CONNECTION_FAILURE,
                    "The cluster in " + root + " is not running.",
                    "Start it with: shardwright up --dir " + root);
        }
        return description;
    }

    public Cluster openCluster() throws IOException {
        Description description = running();
        return Cluster.open(description.catalog(), description.passwords());
    }

    /** A URL by which psql reaches a node as the users' role. It points to the password and does not hold it. */
    public String userUrl(NodeAddress node) {
        return node.withUser(LocalRoles.USER).url() + "?passfile="
                + new PercentEscaper("-._~/", false)
                        .escape(root.resolve("pgpass").toString());
    }

    public Optional<Description> read() throws IOException {
        Path file = root.resolve(DESCRIPTION);
        if (!Files.exists(file)) {
            return Optional.empty();
        }
        try {
            JsonNode json = Json.MAPPER.readTree(Files.readAllBytes(file));
            FormatVersions.require(file.toString(), json.path("version").asInt(), FORMAT);
            JsonNode passwords = json.required("passwords");
            return Optional.of(new Description(
                    json.required("id").asText(),
                    json.required("firstNodes").asInt(),
                    json.path("replicas").asInt(),
                    new LocalRoles(
                            passwords.required(LocalRoles.ADMINISTRATOR).asText(),
                            passwords.required(LocalRoles.ROUTER).asText(),
                            passwords.required(LocalRoles.USER).asText()),
                    passwords.required("catalog").asText(),
                    json.path("catalogPort").asInt(),
                    json.path("routerPort").asInt()));
        } catch (JacksonException | IllegalArgumentException e) {
            throw ShardwrightException.badInput(
                    file + " is damaged, or is not Shardwright's.", "Restore it from a backup, or give another --dir.");
        }
    }

    void write(Description description) throws IOException {
        ObjectNode json = Json.MAPPER
                .createObjectNode()
                .put("version", FORMAT)
                .put("id", description.id())
                .put("firstNodes", description.firstNodes())
                .put("replicas", description.replicas())
                .put("catalogPort", description.catalogPort())
                .put("routerPort", description.routerPort());
        json.putObject("passwords")
                .put("catalog", description.catalogPassword())
                .put(LocalRoles.ADMINISTRATOR, description.roles().administratorPassword())
                .put(LocalRoles.ROUTER, description.roles().routerPassword())
                .put(LocalRoles.USER, description.roles().userPassword());
        writeSecret(DESCRIPTION, json.toPrettyString());
        writeSecret(
                "pgpass",
                Loopback.HOST + ":*:*:" + LocalRoles.USER + ":"
                        + description.roles().userPassword());
    }

    private void writeSecret(String name, String content) throws IOException {
        Path draft = root.resolve(DRAFT);
        Files.deleteIfExists(draft);
        Files.createFile(draft, PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rw-------")));
        Files.writeString(draft, content + "\n", UTF_8, WRITE, SYNC);
        Files.move(draft, root.resolve(name), StandardCopyOption.ATOMIC_MOVE);
    }
}
