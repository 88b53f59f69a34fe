/** A client's settings, and how they follow it from one node connection to the next. */
package io.shardwright.router.setting;
