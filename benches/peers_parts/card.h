/* A graphics card's own memory, mapped through PCIe. It is write-combined, so like an FPGA's it is
 * fast to write and slow to read. Link with -lvulkan. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <vulkan/vulkan.h>

static inline double now_ns(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return 1e9 * time.tv_sec + time.tv_nsec;
}

static inline void need(int holds, const char *step) {
    if (holds) return;
    fprintf(stderr, "this needs a graphics card whose memory Vulkan can map, and cannot %s\n", step);
    exit(2);
}

static inline VkPhysicalDevice discrete_card(void) {
    const VkInstanceCreateInfo plain = {.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO};
    VkInstance vulkan;
    need(vkCreateInstance(&plain, NULL, &vulkan) == VK_SUCCESS, "start Vulkan");
    VkPhysicalDevice cards[16];
    uint32_t count = 16;
    need(vkEnumeratePhysicalDevices(vulkan, &count, cards) >= 0, "list the cards");
    while (count--) {
        VkPhysicalDeviceProperties facts;
        vkGetPhysicalDeviceProperties(cards[count], &facts);
        if (facts.deviceType == VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU) return cards[count];
    }
    need(0, "find one");
    return NULL;
}

static inline unsigned char *map_card(size_t bytes) {
    VkPhysicalDevice card = discrete_card();
    const float priority = 0;
    const VkDeviceQueueCreateInfo queue = {
        .sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, .queueCount = 1, .pQueuePriorities = &priority};
    const VkDeviceCreateInfo with_a_queue = {
        .sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO, .queueCreateInfoCount = 1, .pQueueCreateInfos = &queue};
    VkDevice device;
    need(vkCreateDevice(card, &with_a_queue, NULL, &device) == VK_SUCCESS, "open it");

    VkPhysicalDeviceMemoryProperties offered;
    vkGetPhysicalDeviceMemoryProperties(card, &offered);
    VkMemoryAllocateInfo request = {.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, .allocationSize = bytes};
    const VkFlags on_card_and_mappable = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT | VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT;
    while (on_card_and_mappable & ~offered.memoryTypes[request.memoryTypeIndex].propertyFlags)
        need(++request.memoryTypeIndex < offered.memoryTypeCount, "find such memory");
    VkDeviceMemory memory;
    void *start;
    need(vkAllocateMemory(device, &request, NULL, &memory) == VK_SUCCESS, "allocate it");
    need(vkMapMemory(device, memory, 0, VK_WHOLE_SIZE, 0, &start) == VK_SUCCESS, "map it");
    return start;
}
