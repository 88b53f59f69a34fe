package io.shardwright.cluster.tls;

import com.google.common.base.Strings;
import io.netty.handler.ssl.SslContextBuilder;
import java.nio.file.Path;
import java.util.Optional;
import javax.net.ssl.SSLContext;

/**
 * What a client of the catalog or of Redis proves itself with, and whom it trusts. None of it is stored.
 *
 * @param authority a PEM file of certificates; without one, Java's own are trusted
 * @param certificate a PEM file with the client's certificate and its key, for a server that demands one
 */
public record Credentials(Optional<String> password, Optional<Path> authority, Optional<Path> certificate) {
    public static final Credentials NONE = new Credentials(Optional.empty(), Optional.empty(), Optional.empty());

    /** From the variables that begin so and end in {@code _PASSWORD}, {@code _CA} and {@code _CERT}. */
    public static Credentials fromEnvironment(String prefix) {
        return new Credentials(
                variable(prefix + "_PASSWORD"),
                variable(prefix + "_CA").map(Path::of),
                variable(prefix + "_CERT").map(Path::of));
    }

    private static Optional<String> variable(String name) {
        return Optional.ofNullable(Strings.emptyToNull(System.getenv(name)));
    }

    public Credentials withPassword(String other) {
        return new Credentials(Optional.of(other), authority, certificate);
    }

    /** Reads the files. */
    public SslContextBuilder configure(SslContextBuilder client) {
        authority.ifPresent(file -> Pem.read(file, client::trustManager));
        certificate.ifPresent(file -> Pem.read(file, both -> client.keyManager(both, both)));
        return client;
    }

    public SSLContext context() {
        return Pem.context(configure(SslContextBuilder.forClient()));
    }

    @Override
    public String toString() {
        return "credentials";
    }
}
