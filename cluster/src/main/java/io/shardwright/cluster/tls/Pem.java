package io.shardwright.cluster.tls;

import com.google.common.base.Throwables;
import io.netty.handler.ssl.JdkSslContext;
import io.netty.handler.ssl.SslContextBuilder;
import io.netty.handler.ssl.SslProvider;
import io.shardwright.core.error.ShardwrightException;
import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.cert.CertificateException;
import java.security.cert.CertificateFactory;
import java.util.Optional;
import java.util.function.Function;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLException;

/** Certificates and keys in PEM files, as PostgreSQL takes them. */
public final class Pem {
    private Pem() {}

    /** @param clientAuthority whose certificates clients may show */
    public static SSLContext server(Path certificate, Path key, Optional<Path> clientAuthority) {
        // Read alone first, a bad certificate is not blamed on the key.
        read(certificate, SslContextBuilder.forClient()::trustManager);
        SslContextBuilder builder = read(key, file -> SslContextBuilder.forServer(certificate.toFile(), file));
        clientAuthority.ifPresent(file -> read(file, builder::trustManager));
        return context(builder);
    }

    /** The algorithm of a certificate's key, such as RSA or EC. */
    public static String keyAlgorithm(Path certificate) {
        try (InputStream in = Files.newInputStream(certificate)) {
            return CertificateFactory.getInstance("X.509")
                    .generateCertificate(in)
                    .getPublicKey()
                    .getAlgorithm();
        } catch (IOException | CertificateException e) {
            throw unusable(certificate);
        }
    }

    static SslContextBuilder read(Path file, Function<File, SslContextBuilder> reader) {
        try {
            return reader.apply(file.toFile());
        } catch (IllegalArgumentException e) {
            throw unusable(file);
        }
    }

    private static ShardwrightException unusable(Path file) {
        return ShardwrightException.badInput(
                Files.isReadable(file)
                        ? file + " does not hold the certificate or key that is wanted there."
                        : file + " does not exist, or this user may not read it.",
                "Give a PEM file. A key must have no passphrase.");
    }

    static SSLContext context(SslContextBuilder builder) {
        try {
            return ((JdkSslContext) builder.sslProvider(SslProvider.JDK).build()).context();
        } catch (SSLException e) {
            throw ShardwrightException.badInput(
                    "The certificate cannot be used: "
                            + Throwables.getRootCause(e).getMessage(),
                    "List the certificate first, then those that sign it, and give its own key.");
        }
    }
}
