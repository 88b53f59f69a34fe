/** Reads the passwords, certificates and keys for encrypted connections. */
package io.shardwright.cluster.tls;
