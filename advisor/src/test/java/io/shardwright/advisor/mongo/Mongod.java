package io.shardwright.advisor.mongo;

import static com.google.common.base.Preconditions.checkState;

import com.mongodb.client.MongoClient;
import com.mongodb.client.MongoClients;
import io.shardwright.core.concurrent.Poll;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.bson.Document;

/** A real mongod from the PATH, as a replica set of one on loopback, with its files in a given folder. */
public final class Mongod implements AutoCloseable {
    private final Path folder;
    private final int port;
    private final Process process;
    private final MongoClient client;

    public Mongod(Path folder) throws IOException, InterruptedException {
        this.folder = folder;
        try (ServerSocket free = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            port = free.getLocalPort();
        }
        process = new ProcessBuilder(
                        "mongod",
                        "--dbpath=" + Files.createDirectories(folder.resolve("db")),
                        "--bind_ip=127.0.0.1",
                        "--port=" + port,
                        "--nounixsocket",
                        "--replSet=test",
                        "--wiredTigerCacheSizeGB=2")
                .redirectErrorStream(true)
                .redirectOutput(log().toFile())
                .start();
        client = MongoClients.create(url("admin"));
        try {
            run("admin", "{replSetInitiate: {_id: 'test', members: [{_id: 0, host: '127.0.0.1:" + port + "'}]}}");
            checkState(
                    Poll.every(Duration.ofMillis(100))
                            .until(
                                    Duration.ofMinutes(1),
                                    () -> run("admin", "{hello: 1}").getBoolean("isWritablePrimary")),
                    "mongod did not become primary");
        } catch (RuntimeException failure) {
            close();
            throw failure;
        }
    }

    public String url(String database) {
        return "mongodb://127.0.0.1:" + port + "/" + database + "?directConnection=true";
    }

    public MongoClient client() {
        return client;
    }

    public Document run(String database, String command) {
        return client.getDatabase(database).runCommand(Document.parse(command));
    }

    Path log() {
        return folder.resolve("mongod.log");
    }

    public Duration cpuTime() {
        return process.info().totalCpuDuration().orElseThrow();
    }

    /** Runs one of MongoDB's database tools against this server. */
    public void tool(String name, String... arguments) throws IOException, InterruptedException {
        List<String> command = new ArrayList<>(List.of(name, "--host=127.0.0.1:" + port));
        command.addAll(List.of(arguments));
        Path output = folder.resolve(name + ".log");
        int status = new ProcessBuilder(command)
                .redirectErrorStream(true)
                .redirectOutput(output.toFile())
                .start()
                .waitFor();
        checkState(status == 0, "%s failed: %s", name, Files.readString(output));
    }

    @Override
    public void close() {
        client.close();
        process.destroyForcibly().onExit().join();
    }
}
