package io.shardwright.router.wire;

/** The types of message that a server sends in PostgreSQL's protocol 3.0. */
public final class Backend {
    public static final char AUTHENTICATION = 'R';
    public static final char BACKEND_KEY = 'K';
    public static final char BIND_COMPLETE = '2';
    public static final char CLOSE_COMPLETE = '3';
    public static final char COMMAND_COMPLETE = 'C';
    public static final char COPY_DATA = 'd';
    public static final char COPY_DONE = 'c';
    public static final char COPY_IN = 'G';
    public static final char COPY_OUT = 'H';
    public static final char DATA_ROW = 'D';
    public static final char EMPTY_QUERY = 'I';
    public static final char ERROR = 'E';
    public static final char NEGOTIATE_VERSION = 'v';
    public static final char NO_DATA = 'n';
    public static final char NOTICE = 'N';
    public static final char NOTIFICATION = 'A';
    public static final char PARAMETER_DESCRIPTION = 't';
    public static final char PARAMETER_STATUS = 'S';
    public static final char PARSE_COMPLETE = '1';
    public static final char PORTAL_SUSPENDED = 's';
    public static final char READY = 'Z';
    public static final char ROW_DESCRIPTION = 'T';

    /** The kinds of authentication message. */
    public static final int AUTHENTICATED = 0;

    public static final int SASL = 10;
    public static final int SASL_CONTINUE = 11;
    public static final int SASL_FINAL = 12;

    private Backend() {}
}
