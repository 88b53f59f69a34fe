package io.shardwright.router.server;

import java.io.IOException;
import java.net.Socket;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLSocket;

/**
 * The TLS that a router offers its clients.
 *
 * @param required whether a client without it is refused
 * @param clientCertificates whether a client must also show a certificate that the context trusts
 */
public record ClientTls(SSLContext context, boolean required, boolean clientCertificates) {
    SSLSocket over(Socket socket) throws IOException {
        SSLSocket layer = (SSLSocket) context.getSocketFactory().createSocket(socket, null, false);
        layer.setNeedClientAuth(clientCertificates);
        return layer;
    }
}
