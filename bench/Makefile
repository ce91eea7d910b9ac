# Builds the contenders into OUT. bench/run calls this, having installed horae under OUT/prefix.

ifeq ($(and $(OUT),$(PEERS),$(NETTY),$(DURABLE_PEERS)),)
$(error use bench/run)
endif

FLAGS := -O3 -g -DNDEBUG -D_GNU_SOURCE -pthread -Iharness
WARNINGS := -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Werror
HEADERS := $(wildcard harness/*.h horae/*.h)
HARNESS := $(OUT)/libharness.a
LIBHORAE := $(OUT)/prefix/lib/libhorae.a
ENGINES := $(OUT)/prefix/lib/libhorae-sqlite.a $(OUT)/prefix/lib/libhorae-postgres.a

.PHONY: in-memory peers durable
.DELETE_ON_ERROR:
in-memory: peers $(OUT)/horae $(OUT)/horae-timer $(OUT)/horae-lambdas
peers: $(addprefix $(OUT)/,asio tbb glib libevent libevent-coarse libuv libev pthreads go-timers \
	classes/Main.class)
durable: $(OUT)/horae-durable $(OUT)/plain-sql $(OUT)/node/main.js

$(OUT)/harness/%.o: harness/%.c $(HEADERS) Makefile
	mkdir -p $(@D)
	$(CC) -std=c11 $(FLAGS) $(WARNINGS) -c -o $@ $<

# An archive, so that a contender links only the workloads that it lists.
$(HARNESS): $(patsubst %.c,$(OUT)/%.o,$(wildcard harness/*.c))
	rm -f $@
	$(AR) rcs $@ $^

$(OUT)/horae: horae/tasks.c horae/cron.c horae/promises.c
$(OUT)/horae-timer: horae/timers.c
$(OUT)/horae $(OUT)/horae-timer: horae/load.c $(HARNESS) $(LIBHORAE)
	$(CC) -std=c11 $(FLAGS) $(WARNINGS) -I$(OUT)/prefix/include -o $@ \
		$(filter %.c,$^) $(filter %.a,$^) -lm

$(OUT)/horae-lambdas: horae/lambdas.cpp $(HARNESS) $(LIBHORAE)
	$(CXX) -std=c++17 $(FLAGS) -Wall -Wextra -I$(OUT)/prefix/include -o $@ $^

$(OUT)/libuv: WITH = -luv
$(OUT)/libev: WITH = -lev
$(OUT)/libevent: WITH = -levent_core -levent_pthreads
$(OUT)/libevent-coarse: WITH = -DCOARSE_CLOCK -levent_core -levent_pthreads
$(OUT)/glib: WITH = $(patsubst -I%,-isystem %,$(shell pkg-config --cflags --libs glib-2.0))
$(OUT)/libuv $(OUT)/libev $(OUT)/libevent $(OUT)/glib $(OUT)/pthreads: $(OUT)/%: peers/%.c
$(OUT)/libevent-coarse: peers/libevent.c
$(addprefix $(OUT)/,libuv libev libevent libevent-coarse glib pthreads): $(HARNESS)
	$(CC) -std=c11 $(FLAGS) $(WARNINGS) -o $@ $(filter %.c,$^) $(HARNESS) $(WITH)

$(OUT)/tbb: peers/tbb.cpp $(HARNESS)
	$(CXX) -std=c++17 $(FLAGS) -Wall -Wextra -o $@ $^ -ltbb

$(OUT)/asio: peers/asio.cpp $(HARNESS)
	$(CXX) -std=c++17 $(FLAGS) -Wall -Wextra -o $@ $^

$(OUT)/go-timers: $(wildcard peers/go/*)
	cd peers/go && CGO_ENABLED=0 GOTOOLCHAIN=local $(PEERS)/bin/go build -buildvcs=false -o $@ .
	touch $@

$(OUT)/classes/Main.class: $(wildcard peers/java/*.java)
	$(PEERS)/bin/javac -Xlint:all,-path -cp $(NETTY) -d $(@D) $^

$(OUT)/horae-durable: $(wildcard durable/horae/*.[ch])
$(OUT)/plain-sql: durable/peers/plain_sql.c
$(OUT)/horae-durable $(OUT)/plain-sql: $(wildcard durable/native/*.[ch]) $(HARNESS) $(ENGINES) \
		$(LIBHORAE)
	$(CC) -std=c11 $(FLAGS) $(WARNINGS) -I$(OUT)/prefix/include -isystem /usr/include/postgresql \
		-o $@ $(filter %.c,$^) $(filter %.a,$^) -lsqlite3 -lpq -lm

$(OUT)/node/main.js: $(wildcard durable/peers/*.js*)
	mkdir -p $(@D)
	ln -sfn $(DURABLE_PEERS)/node_modules $(@D)/node_modules
	cp $^ $(@D)
