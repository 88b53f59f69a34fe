package io.shardwright.router.server;

import static com.ongres.scram.common.ScramMechanism.SCRAM_SHA_256;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.hash.HashCode;
import com.google.common.primitives.Bytes;
import com.ongres.scram.common.ScramFunctions;
import com.ongres.scram.common.util.TlsServerEndpoint;
import io.shardwright.core.error.ShardwrightException;
import io.shardwright.core.error.SqlState;
import io.shardwright.router.backend.Login;
import io.shardwright.router.wire.Backend;
import io.shardwright.router.wire.Frontend;
import io.shardwright.router.wire.MessageReader;
import io.shardwright.router.wire.MessageWriter;
import java.security.GeneralSecurityException;
import java.security.SecureRandom;
import java.security.cert.X509Certificate;
import java.util.Arrays;
import java.util.Base64;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * The server's side of a SCRAM-SHA-256 login (RFC 5802), against the verifier that PostgreSQL stores for the role.
 *
 * <p>The client's proof is its client key masked with a signature that the verifier lets us compute. So a successful
 * login yields the key with which the router logs in to the nodes as that role, and the password is never seen.
 */
final class ScramLogin {
    private static final String MECHANISM = "SCRAM-SHA-256";
    private static final String BOUND_MECHANISM = MECHANISM + "-PLUS";
    private static final String BASE64 = "((?:[A-Za-z0-9+/]{4})*(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?)";
    private static final String KEY = "([A-Za-z0-9+/]{43}=)";
    private static final Pattern VERIFIER =
            Pattern.compile(MECHANISM + "\\$(\\d+):" + BASE64 + "\\$" + KEY + ":" + KEY);
    private static final Pattern CLIENT_FIRST =
            Pattern.compile("((?:[ny]|p=tls-server-end-point),,)(n=[^,]*,r=([^,]+)(?:,.*)?)");
    private static final Pattern CLIENT_FINAL = Pattern.compile("(c=([^,]+),r=([^,]+)(?:,.*)?),p=" + KEY);
    private static final SecureRandom RANDOM = new SecureRandom();
    private static final byte[] DECOY_SEED = ScramFunctions.salt(32, RANDOM);

    private record Verifier(String iterations, String salt, byte[] storedKey, byte[] serverKey) {}

    private ScramLogin() {}

    /** @param stored the role's verifier, if it has one and may log in */
    static Login.Keys perform(Startup.Connect connect, Optional<String> stored, MessageReader in, MessageWriter out) {
        String user = connect.user();
        Optional<byte[]> endPoint = connect.certificate().flatMap(ScramLogin::endPoint);
        Verifier verifier = stored.map(VERIFIER::matcher)
                .filter(Matcher::matches)
                .map(parts ->
                        new Verifier(parts.group(1), parts.group(2), decode(parts.group(3)), decode(parts.group(4))))
                .orElseGet(() -> decoy(user));

        out.begin(Backend.AUTHENTICATION).int32(Backend.SASL);
        endPoint.ifPresent(unused -> out.string(BOUND_MECHANISM));
        out.string(MECHANISM).int8(0).end();
        awaitAnswer(in, out);
        String mechanism = in.string();
        in.int32();
        Matcher first = match(CLIENT_FIRST, in);
        boolean bound = first.group(1).startsWith("p");
        require(mechanism.equals(bound ? BOUND_MECHANISM : MECHANISM));
        // "y" says that the client could bind and was not offered it, so someone has taken the offer out.
        require(endPoint.isPresent() ? !first.group(1).startsWith("y") : !bound);
        byte[] binding = Bytes.concat(first.group(1).getBytes(UTF_8), bound ? endPoint.orElseThrow() : new byte[0]);
        String nonce = first.group(3) + ScramFunctions.nonce(24, RANDOM);
        String challenge = "r=" + nonce + ",s=" + verifier.salt + ",i=" + verifier.iterations;
        out.begin(Backend.AUTHENTICATION)
                .int32(Backend.SASL_CONTINUE)
                .text(challenge)
                .end();
        awaitAnswer(in, out);
        Matcher last = match(CLIENT_FINAL, in);
        require(last.group(2).equals(encode(binding)) && last.group(3).equals(nonce));

        String exchange = first.group(2) + "," + challenge + "," + last.group(1);
        byte[] proof = decode(last.group(4));
        if (!ScramFunctions.verifyClientProof(SCRAM_SHA_256, proof, verifier.storedKey, exchange)) {
            throw new ShardwrightException(
                    SqlState.INVALID_PASSWORD, "password authentication failed for user \"" + user + "\"");
        }
        out.begin(Backend.AUTHENTICATION)
                .int32(Backend.SASL_FINAL)
                .text("v=" + encode(ScramFunctions.serverSignature(SCRAM_SHA_256, verifier.serverKey, exchange)))
                .end();
        // Masking the proof with the signature once more uncovers the key.
        byte[] clientKey = ScramFunctions.clientProof(
                proof, ScramFunctions.clientSignature(SCRAM_SHA_256, verifier.storedKey, exchange));
        return new Login.Keys(HashCode.fromBytes(clientKey), HashCode.fromBytes(verifier.serverKey));
    }

    /** What binds a login to a certificate. Some kinds of signature, such as Ed25519, define none. */
    private static Optional<byte[]> endPoint(X509Certificate certificate) {
        try {
            return Optional.of(TlsServerEndpoint.getChannelBindingHash(certificate));
        } catch (GeneralSecurityException e) {
            return Optional.empty();
        }
    }

    /** A verifier that no password fits, so that an unknown role looks like a wrong password. */
    private static Verifier decoy(String user) {
        byte[] salt = Arrays.copyOf(ScramFunctions.hmac(SCRAM_SHA_256, DECOY_SEED, user.getBytes(UTF_8)), 16);
        return new Verifier("4096", encode(salt), ScramFunctions.salt(32, RANDOM), ScramFunctions.salt(32, RANDOM));
    }

    private static void awaitAnswer(MessageReader in, MessageWriter out) {
        out.flush();
        require(in.next() == Frontend.PASSWORD);
    }

    private static Matcher match(Pattern pattern, MessageReader in) {
        Matcher matcher = pattern.matcher(new String(in.rest(), UTF_8));
        require(matcher.matches());
        return matcher;
    }

    private static void require(boolean wellFormed) {
        if (!wellFormed) {
            throw new ShardwrightException(
                    SqlState.PROTOCOL_VIOLATION,
                    "malformed SCRAM message",
                    "Log in with SCRAM-SHA-256, and bind only to this router's own certificate.");
        }
    }

    private static byte[] decode(String base64) {
        return Base64.getDecoder().decode(base64);
    }

    private static String encode(byte[] bytes) {
        return Base64.getEncoder().encodeToString(bytes);
    }
}
