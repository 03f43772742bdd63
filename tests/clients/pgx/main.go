// Uses pgx on the shop schema. Panics at the first result that is not as wanted.
package main

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/jackc/pgx/v5"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func expect(wanted string, found any) {
	if fmt.Sprint(found) != wanted {
		panic(fmt.Sprintf("wanted %s, found %v", wanted, found))
	}
}

func main() {
	ctx := context.Background()
	conn := must(pgx.Connect(ctx, os.Args[1]))
	defer conn.Close(ctx)
	row := func(sql string, arguments ...any) []any {
		rows := must(conn.Query(ctx, sql, arguments...))
		return must(pgx.CollectExactlyOneRow(rows, pgx.CollectableRow.Values))
	}

	for _, mode := range []pgx.QueryExecMode{
		pgx.QueryExecModeCacheStatement, pgx.QueryExecModeCacheDescribe,
		pgx.QueryExecModeDescribeExec, pgx.QueryExecModeExec, pgx.QueryExecModeSimpleProtocol,
	} {
		expect("[Ann [new a b] 0.5]", row(`
			SELECT name, tags, weight FROM shop.orders o JOIN shop.customers c ON c.id = customer
			WHERE o.id = ANY($1) AND placed < $2 AND paid = $3`,
			mode, []int64{1, 2}, time.Date(2026, 2, 1, 0, 0, 0, 0, time.UTC), true))
	}

	batch := &pgx.Batch{}
	for id := 10; id < 20; id++ {
		batch.Queue("INSERT INTO shop.customers(id, name) VALUES ($1, $2)", id, "batched")
	}
	expect("<nil>", conn.SendBatch(ctx, batch).Close())
	expect("2", must(conn.CopyFrom(ctx, pgx.Identifier{"shop", "customers"}, []string{"id", "name"},
		pgx.CopyFromRows([][]any{{20, "copied"}, {21, "copied"}}))))

	transaction := must(conn.BeginTx(ctx, pgx.TxOptions{IsoLevel: pgx.RepeatableRead}))
	expect("DELETE 2", must(transaction.Exec(ctx, "DELETE FROM shop.customers WHERE id >= $1", 20)))
	expect("<nil>", transaction.Rollback(ctx))
	expect("[14]", row("SELECT count(*) FROM shop.customers"))
	expect("mood", must(conn.LoadType(ctx, "mood")).Name)
}
