/** A client's statement as it passes through the router: its text, parameters, route and outcome. */
package io.shardwright.router.statement;
