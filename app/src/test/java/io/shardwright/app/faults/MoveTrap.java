package io.shardwright.app.faults;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import io.shardwright.core.concurrent.Poll;
import java.io.FilterOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import javax.net.SocketFactory;

/**
 * Holds whichever process changes a cluster just before it sends a node some text, so that a test can strike at that
 * step. A process with the trap's folder on its class path makes its JDBC sockets here, and the two sides talk by files.
 */
public final class MoveTrap extends SocketFactory {
    private static final String ARMED = "armed";
    private static final String SPRUNG = "sprung-";

    /** A process that is held until this is closed, and the port of the server that it was about to ask. */
    record Catch(Path file, long process, int port) implements AutoCloseable {
        @Override
        public void close() throws IOException {
            Files.deleteIfExists(file);
        }
    }

    private final Path folder;

    /** For the JDBC driver. */
    public MoveTrap(String folder) {
        this.folder = Path.of(folder);
    }

    static MoveTrap in(Path folder) throws IOException {
        // The driver sends a statement that it has prepared by name, which would hide its text.
        Files.writeString(
                Files.createDirectories(folder.resolve("org/postgresql")).resolve("driverconfig.properties"),
                "prepareThreshold=0\nsocketFactory=%s\nsocketFactoryArg=%s%n"
                        .formatted(MoveTrap.class.getName(), folder));
        return new MoveTrap(folder.toString());
    }

    Path folder() {
        return folder;
    }

    /** @param texts what one connection sends, in separate requests; the last is held back */
    void arm(List<String> texts) throws IOException {
        Files.move(Files.write(folder.resolve("draft"), texts), folder.resolve(ARMED), StandardCopyOption.ATOMIC_MOVE);
    }

    Optional<Catch> caught() throws IOException {
        try (Stream<Path> files = Files.list(folder)) {
            return files.filter(file -> file.getFileName().toString().startsWith(SPRUNG))
                    .findAny()
                    .map(file -> {
                        String[] words = file.getFileName().toString().split("-");
                        return new Catch(file, Long.parseLong(words[1]), Integer.parseInt(words[2]));
                    });
        }
    }

    private final class Watched extends FilterOutputStream {
        private final int port;
        private boolean moves;
        private int matched;

        Watched(OutputStream out, int port) {
            super(out);
            this.port = port;
        }

        @Override
        public void write(byte[] bytes, int offset, int length) throws IOException {
            String request = new String(bytes, offset, length, ISO_8859_1);
            moves |= request.contains("shardwright maintenance");
            if (moves) {
                try {
                    springOn(request);
                } catch (NoSuchFileException notArmed) {
                    matched = 0;
                }
            }
            out.write(bytes, offset, length);
        }

        private void springOn(String request) throws IOException {
            List<String> texts = Files.readAllLines(folder.resolve(ARMED));
            if (request.contains(texts.get(matched % texts.size())) && ++matched % texts.size() == 0) {
                Path sprung = folder.resolve(SPRUNG + ProcessHandle.current().pid() + "-" + port);
                Files.move(folder.resolve(ARMED), sprung, StandardCopyOption.ATOMIC_MOVE);
                Poll.every(Duration.ofMillis(5)).until(() -> !Files.exists(sprung));
            }
        }
    }

    @Override
    public Socket createSocket() {
        return new Socket() {
            @Override
            public OutputStream getOutputStream() throws IOException {
                return new Watched(super.getOutputStream(), getPort());
            }
        };
    }

    @Override
    public Socket createSocket(String host, int port) {
        throw new UnsupportedOperationException();
    }

    @Override
    public Socket createSocket(String host, int port, InetAddress localHost, int localPort) {
        throw new UnsupportedOperationException();
    }

    @Override
    public Socket createSocket(InetAddress host, int port) {
        throw new UnsupportedOperationException();
    }

    @Override
    public Socket createSocket(InetAddress host, int port, InetAddress localHost, int localPort) {
        throw new UnsupportedOperationException();
    }
}
