package io.shardwright.cluster.setup;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.hash.Hashing;
import io.shardwright.cluster.node.NodeSession;
import io.shardwright.cluster.node.Passwords;
import io.shardwright.core.text.Quoting;
import java.security.GeneralSecurityException;
import java.util.Base64;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import javax.crypto.SecretKeyFactory;
import javax.crypto.spec.PBEKeySpec;

/**
 * Gives the router's role on a new node the home node's SCRAM verifier, so that it can log in through a router, as
 * {@code advise} does. This is done only where both verifiers are provably of the same password, which so stays as it is.
 */
final class RouterVerifier {
    private static final Pattern VERIFIER = Pattern.compile("SCRAM-SHA-256\\$(\\d+):([^$]+)\\$[^:]+:(.+)");
    private static final String OWN = "SELECT coalesce(rolpassword, '') FROM pg_authid WHERE rolname = current_user";
    private static final int KEY_BITS = 256;

    private RouterVerifier() {}

    static boolean canAlign(NodeSession home, NodeSession joiner, Passwords passwords) {
        return replacement(home, joiner, passwords).isPresent();
    }

    static void align(NodeSession home, NodeSession joiner, Passwords passwords) {
        replacement(home, joiner, passwords)
                .ifPresent(verifier -> joiner.execute("ALTER ROLE CURRENT_USER PASSWORD " + Quoting.literal(verifier)));
    }

    private static Optional<String> replacement(NodeSession home, NodeSession joiner, Passwords passwords) {
        String wanted = home.text(OWN);
        String present = joiner.text(OWN);
        String password = passwords.login(joiner.node().address()).password();
        return !wanted.equals(present) && isOf(password, wanted) && isOf(password, present)
                ? Optional.of(wanted)
                : Optional.empty();
    }

    /** Derives the server key, as RFC 5802 defines it. */
    private static boolean isOf(String password, String verifier) {
        Matcher parts = VERIFIER.matcher(verifier);
        if (!parts.matches()) {
            return false;
        }
        try {
            byte[] salt = Base64.getDecoder().decode(parts.group(2));
            byte[] salted = SecretKeyFactory.getInstance("PBKDF2WithHmacSHA256")
                    .generateSecret(
                            new PBEKeySpec(password.toCharArray(), salt, Integer.parseInt(parts.group(1)), KEY_BITS))
                    .getEncoded();
            byte[] serverKey =
                    Hashing.hmacSha256(salted).hashString("Server Key", UTF_8).asBytes();
            return Base64.getEncoder().encodeToString(serverKey).equals(parts.group(3));
        } catch (GeneralSecurityException e) {
            throw new IllegalStateException("every JDK has PBKDF2", e);
        }
    }
}
