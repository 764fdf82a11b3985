/*
 * Reading /dev/page-types at an offset gives the page-table entry of that address in the reader:
 * its memory type and its physical address, as text. A page that is not present gives an error.
 */
#include <linux/miscdevice.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/sched.h>

#ifdef CONFIG_ARM64
static const char *type_of(pte_t entry)
{
	switch (pte_val(entry) & PTE_ATTRINDX_MASK) {
	case PTE_ATTRINDX(MT_DEVICE_nGnRnE):
		return "strongly-ordered";
	case PTE_ATTRINDX(MT_NORMAL_NC):
		return "write-combined";
	case PTE_ATTRINDX(MT_NORMAL):
		return "cached";
	default:
		return "other";
	}
}

static int find_entry(unsigned long address, pte_t *found)
{
	p4d_t *top = p4d_offset(pgd_offset(current->mm, address), address);
	pud_t *upper = p4d_present(*top) ? pud_offset(top, address) : NULL;
	pmd_t *middle = upper && pud_table(*upper) ? pmd_offset(upper, address) : NULL;

	if (!middle || !pmd_table(*middle))
		return -EINVAL;
	*found = *pte_offset_kernel(middle, address);
	return pte_present(*found) ? 0 : -EINVAL;
}
#else
static const char *type_of(pte_t entry)
{
	switch (pte_val(entry) & L_PTE_MT_MASK) {
	case L_PTE_MT_UNCACHED:
		return "strongly-ordered";
	case L_PTE_MT_BUFFERABLE:
		return "write-combined";
	case L_PTE_MT_WRITEBACK:
	case L_PTE_MT_WRITEALLOC:
		return "cached";
	default:
		return "other";
	}
}

static int find_entry(unsigned long address, pte_t *found)
{
	spinlock_t *lock;
	pte_t *entry;
	int error = follow_pte(current->mm, address, &entry, &lock);

	if (!error) {
		*found = *entry;
		pte_unmap_unlock(entry, lock);
	}
	return error;
}
#endif

static ssize_t describe(struct file *file, char __user *to, size_t count, loff_t *address)
{
	char text[40];
	loff_t from = 0;
	pte_t entry;
	int error;

	mmap_read_lock(current->mm);
	error = find_entry(*address, &entry);
	mmap_read_unlock(current->mm);
	if (!error)
		sprintf(text, "%s %#lx", type_of(entry), (unsigned long)pte_pfn(entry) << PAGE_SHIFT);
	return error ?: simple_read_from_buffer(to, count, &from, text, strlen(text));
}

static const struct file_operations calls = { .owner = THIS_MODULE, .read = describe };
static struct miscdevice device = { MISC_DYNAMIC_MINOR, "page-types", &calls };

module_misc_device(device);
MODULE_LICENSE("Dual MIT/GPL");
