#include "sync/allow.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <netdb.h>
#include <string.h>

#include "base/text.h"

#define SEPARATORS   ", "
#define NAME_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_."

/* IPv4 is kept in its IPv6 form, so that one rule covers both spellings of an address. */
struct network {
    struct in6_addr address;
    int64_t bits;
};

struct entry {
    char name[256];
    int64_t port; /* 0 for any */
    bool is_network;
    struct network network;
};

static const char loopback_networks[] = "127.0.0.0/8, [::1]";
static const char private_networks[] =
    "0.0.0.0/8, 10.0.0.0/8, 100.64.0.0/10, 127.0.0.0/8, 169.254.0.0/16, 172.16.0.0/12, "
    "192.0.0.0/24, 192.168.0.0/16, 198.18.0.0/15, 224.0.0.0/3, [::/96], [64:ff9b::/32], "
    "[2002::/16], [fc00::/6]";

static bool parse_address(const char *text, struct in6_addr *address)
{
    *address = (struct in6_addr){.s6_addr = {[10] = 0xff, [11] = 0xff}};
    return inet_pton(AF_INET, text, &address->s6_addr[12]) == 1 ||
           inet_pton(AF_INET6, text, address) == 1;
}

static bool parse_place(char *text, struct entry *entry)
{
    const char *name = strsep(&text, "/");
    text_write(entry->name, sizeof entry->name, "%s", name);
    entry->is_network = parse_address(name, &entry->network.address);
    entry->network.bits = 128;
    if (!entry->is_network)
        return !text && *name && !name[strspn(name, NAME_LETTERS "*")];
    int64_t width = strchr(name, ':') ? 128 : 32;
    int64_t bits = width;
    if (text && (!text_to_integer(text, &bits) || bits < 0 || bits > width))
        return false;
    entry->network.bits -= width - bits;
    return true;
}

/* Moves past one entry, and returns whether it is well formed. */
static bool next_entry(const char **list, struct entry *entry)
{
    char text[sizeof entry->name];
    size_t length = strcspn(*list, SEPARATORS);
    text_write(text, sizeof text, "%.*s", (int)length, *list);
    *list += length + strspn(*list + length, SEPARATORS);
    *entry = (struct entry){0};

    bool is_bracketed = text[0] == '[';
    char *port = text + is_bracketed;
    char *place = strsep(&port, is_bracketed ? "]" : ":");
    if (is_bracketed && (!port || (*port && *port != ':')))
        return false;
    if (is_bracketed)
        port = *port ? port + 1 : NULL;
    return length < sizeof text && parse_place(place, entry) &&
           (!port ||
            (text_to_integer(port, &entry->port) && entry->port > 0 && entry->port <= UINT16_MAX));
}

static bool contains(const struct network *network, const char *numeric)
{
    struct in6_addr address;
    if (!parse_address(numeric, &address))
        return false;
    for (int64_t bit = 0; bit < network->bits; bit++) {
        if ((address.s6_addr[bit / 8] ^ network->address.s6_addr[bit / 8]) & 0x80 >> bit % 8)
            return false;
    }
    return true;
}

static bool is_among(const char *networks, const char *numeric)
{
    struct entry entry;
    while (*networks) {
        if (next_entry(&networks, &entry) && contains(&entry.network, numeric))
            return true;
    }
    return false;
}

static bool name_matches(const char *pattern, const char *name)
{
    for (; *pattern && *pattern != '*'; pattern++, name++) {
        if (tolower((unsigned char)*pattern) != tolower((unsigned char)*name))
            return false;
    }
    if (!*pattern)
        return !*name;
    for (; !name_matches(pattern + 1, name); name++) {
        if (!*name || *name == '.')
            return false;
    }
    return true;
}

static bool permits(const struct entry *entry, const char *host, const char *address)
{
    if (entry->is_network)
        return !address || contains(&entry->network, address);
    return name_matches(entry->name, host) &&
           (!address || !strchr(entry->name, '*') || !is_among(private_networks, address));
}

bool allow_is_loopback(const char *address)
{
    return is_among(loopback_networks, address);
}

bool allow_check_list(const char *list, struct error *err)
{
    struct entry entry;
    while (*list) {
        const char *start = list;
        if (!next_entry(&list, &entry))
            return error_set(err, SQLSTATE_CONFIG_FILE_ERROR,
                             "invalid entry \"%.*s\" in option \"sync_allow\"",
                             (int)strcspn(start, SEPARATORS), start);
    }
    return true;
}

bool allow_check(const char *list, const char *host, int port, const char *address,
                 struct error *err)
{
    struct in6_addr numeric;
    if (parse_address(host, &numeric))
        address = host;
    else if (!*host || host[strspn(host, NAME_LETTERS)])
        return error_set(err, SQLSTATE_INVALID_PARAMETER_VALUE,
                         "host must be one name or IP address, without a port");

    /* An address with a zone, such as fe80::1%eth0, cannot be judged. */
    bool is_plain = !address || parse_address(address, &numeric);
    struct entry entry;
    while (is_plain && *list) {
        if (next_entry(&list, &entry) && (!entry.port || entry.port == port) &&
            permits(&entry, host, address))
            return true;
    }
    error_set(err, SQLSTATE_INSUFFICIENT_PRIVILEGE,
              "permission denied: host \"%s\", port %d, is not allowed by --sync-allow", host,
              port);
    return error_hint(err, "The server's operator can add it.");
}

bool allow_resolve(const char *list, const char *host, int port, struct addresses *found,
                   struct error *err)
{
    if (!allow_check(list, host, port, NULL, err))
        return false;
    struct addrinfo *results;
    int status = getaddrinfo(host, NULL, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &results);
    if (status != 0)
        return error_set(err, SQLSTATE_CONNECTION_FAILURE, "could not resolve host \"%s\": %s",
                         host, gai_strerror(status));

    *found = (struct addresses){.are_loopback = true};
    for (const struct addrinfo *each = results; each && found->count < ALLOW_MOST_ADDRESSES;
         each = each->ai_next) {
        char *numeric = found->numeric[found->count];
        if (getnameinfo(each->ai_addr, each->ai_addrlen, numeric, INET6_ADDRSTRLEN, NULL, 0,
                        NI_NUMERICHOST) != 0 ||
            !allow_check(list, host, port, numeric, err))
            continue;
        found->are_loopback = found->are_loopback && allow_is_loopback(numeric);
        found->count++;
    }
    freeaddrinfo(results);
    return found->count > 0;
}
