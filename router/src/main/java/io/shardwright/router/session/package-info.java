/** Turns one client's messages into statements. {@code SessionFactory} shows all parts of a session. */
package io.shardwright.router.session;
